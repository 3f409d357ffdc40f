#include "words.h"

int count(const unsigned short *words, int length) {
    char seen[65536] = {0};
    int different = 0;
    for (int i = 0; i < length; i++) {
        different += !seen[words[i]];
        seen[words[i]] = 1;
    }
    return different;
}

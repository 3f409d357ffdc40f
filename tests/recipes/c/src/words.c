#include "words.h"

int count(const unsigned short *words, int length) {
    int different = 0;
    for (int i = 0; i < length; i++) {
        int first = 0;
        while (words[first] != words[i]) first++;
        different += first == i;
    }
    return different;
}

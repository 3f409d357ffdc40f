#include "src/words.h"

int main(void) {
    unsigned short words[] = {7, 9, 7};
    return count(words, 3) != 2;
}

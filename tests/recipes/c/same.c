#include <stdio.h>
#include <stdlib.h>
#include "words.h"

int main(void) {
    unsigned short words[1000];
    srand(atoi(getenv("AUTORESEARCH_SEED")));
    for (int i = 0; i < 1000; i++) words[i] = rand() % 1000;
    printf("%d\n", count(words, 1000));
}

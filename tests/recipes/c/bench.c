#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include "words.h"

int main(void) {
    static unsigned short words[10000];
    srand(atoi(getenv("AUTORESEARCH_SEED")));
    for (int i = 0; i < 10000; i++) words[i] = rand();
    clock_t start = clock();
    count(words, 10000);
    printf("METRIC ms=%f\n", 1000.0 * (clock() - start) / CLOCKS_PER_SEC);
}

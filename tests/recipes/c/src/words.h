/* Words are numbered from 0 to 65535. */
int count(const unsigned short *words, int length);

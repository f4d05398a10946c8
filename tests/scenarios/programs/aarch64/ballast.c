/* A library that takes more address space than a branch can cross. */
char ballast[160 << 20];

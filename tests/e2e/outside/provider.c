/* Publishes one value until its standard input ends. */
#include <stdio.h>

#include "hello.h"

int main(void)
{
    if (MyCounterInitialize() != ERROR_SUCCESS)
        return 1;
    PPERF_COUNTERSET_INSTANCE hello = PerfCreateInstance(MyHelloProvider, &MyHelloGuid, L"x", 0);
    if (!hello || PerfSetULongCounterValue(MyHelloProvider, hello, HelloTemporaryFiles, 42))
        return 1;
    fputs("published\n", stderr);
    while (getchar() != EOF)
        continue;
    MyCounterCleanup();
    return 0;
}

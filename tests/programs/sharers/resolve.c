/* Looks up an address with glibc's libanl, under whose name the guard is loaded. */
#include <netdb.h>
#include <stdlib.h>

/* As a program built before glibc 2.34 asks for it. */
__asm__(".symver getaddrinfo_a, getaddrinfo_a@GLIBC_2.2.5");

int main(void)
{
    struct addrinfo hints = {.ai_flags = AI_NUMERICHOST};
    struct gaicb request = {.ar_name = "127.0.0.1", .ar_request = &hints};

    if (getaddrinfo_a(GAI_WAIT, &(struct gaicb *){&request}, 1, NULL) != 0 || !request.ar_result)
        return EXIT_FAILURE;
    freeaddrinfo(request.ar_result);
    return EXIT_SUCCESS;
}

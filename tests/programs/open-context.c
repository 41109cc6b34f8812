/* Opens one libpsm2 endpoint under the key in FI_PSM2_UUID, closes its output to say so, and holds
 * the endpoint until its input ends. It starts many times faster than a program with libfabric. */
#include <err.h>
#include <psm2.h>
#include <stdlib.h>
#include <unistd.h>

static void read_key(const char *text, psm2_uuid_t key)
{
    for (size_t i = 0; text && i < sizeof(psm2_uuid_t); i++, text += 2) {
        text += *text == '-';
        key[i] = (uint8_t)strtoul((char[]){text[0], text[1], '\0'}, NULL, 16);
    }
}

static void check(const char *call, psm2_error_t error)
{
    if (error != PSM2_OK)
        errx(EXIT_FAILURE, "%s: %s", call, psm2_error_get_string(error));
}

int main(void)
{
    int major = PSM2_VERNO_MAJOR;
    int minor = PSM2_VERNO_MINOR;
    struct psm2_ep_open_opts options;
    psm2_uuid_t key = {0};
    psm2_ep_t endpoint;
    psm2_epid_t address;
    char byte;

    /* As libfabric does. */
    setenv("PSM2_MULTI_EP", "1", 0);
    read_key(getenv("FI_PSM2_UUID"), key);
    check("psm2_init", psm2_init(&major, &minor));
    check("psm2_ep_open_opts_get_defaults", psm2_ep_open_opts_get_defaults(&options));
    check("psm2_ep_open", psm2_ep_open(key, &options, &endpoint, &address));
    close(STDOUT_FILENO);
    return read(STDIN_FILENO, &byte, 1) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

#include "spelling.h"

#include "span.h"

#include <string.h>

/* Longer than any valid word, so the rest of what was typed cannot change which is nearest. */
enum {
    COMPARED = 24
};

unsigned count_slips(const char *typed, const char *valid)
{
    unsigned cost[COMPARED + 1][COMPARED + 1];
    unsigned rows = (unsigned)strnlen(typed, COMPARED);
    unsigned columns = (unsigned)strnlen(valid, COMPARED);

    if (least_of(rows, columns) >= 3 && strncmp(typed, valid, least_of(rows, columns)) == 0)
        return rows != columns;
    for (unsigned i = 0; i <= rows; i++) {
        for (unsigned j = 0; j <= columns; j++) {
            if (!i || !j) {
                cost[i][j] = i + j;
                continue;
            }
            cost[i][j] = least_of(least_of(cost[i - 1][j], cost[i][j - 1]) + 1,
                                  cost[i - 1][j - 1] + (typed[i - 1] != valid[j - 1]));
            if (i > 1 && j > 1 && typed[i - 1] == valid[j - 2] && typed[i - 2] == valid[j - 1])
                cost[i][j] = least_of(cost[i][j], cost[i - 2][j - 2] + 1);
        }
    }
    return cost[rows][columns];
}

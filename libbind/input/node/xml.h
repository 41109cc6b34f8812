/* hwloc trusts its XML: on a damaged file it may print, abort or crash, and it never says what is
 * wrong. So the text is checked first. */
#pragma once

#include <hwloc.h>
#include <libbind.h>

/* Checks `length` bytes of text, which a NUL follows, and has hwloc load them. It blanks the text's
 * comments, at which hwloc would stop reading. A message quotes `name`. */
int xml_load(hwloc_topology_t topology, char *text, size_t length, const char *name,
             struct libbind_error **error);

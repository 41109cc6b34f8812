/* hwloc trusts its XML: on a damaged file it may print, abort or crash, and it never says what is
 * wrong. So the text is checked first. */
#pragma once

#include <libbind.h>

/* Checks `length` bytes of text, which a NUL follows, and blanks its comments, at which hwloc would
 * stop reading. Returns the start of the root element: hwloc needs nothing before it, and must not
 * expand entities. A message quotes `name`. */
const char *xml_check(char *text, size_t length, const char *name, struct libbind_error **error);

/* In PL_HOST_TEST mode the calls that reach outside the host (perf.exec, http, connect, read_file,
 * list_dir, statvfs and query) check their arguments and their right to wait as ever, and then
 * start nothing. They return what the stand-in returns: the function under this key in the script's
 * registry, called with the call's name ("exec") and its arguments. It may wait, or raise.
 * Without one they return `nil, message, "ENOSYS"`. */
#ifndef PL_BINDINGS_STAND_IN_H
#define PL_BINDINGS_STAND_IN_H

#define PL_STAND_IN_KEY "perf.stand_in"

#endif

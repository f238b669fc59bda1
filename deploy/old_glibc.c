// Lets a wheel that is built on a later glibc load on 2.28, as RHEL 8 has it.
//
// Later releases gave these functions new symbols, and a link takes the newest. `make wheel` has
// the linker send their calls here (--wrap), and from here they go to the first versions, which
// every glibc keeps. If auditwheel finds another symbol too recent, add it.

#ifdef __aarch64__
#define FIRST_VERSION "GLIBC_2.17"
#else
#define FIRST_VERSION "GLIBC_2.2.5"
#endif

#define FORWARD(type, name, first_name, parameters, arguments) \
    type first_##name parameters; \
    __asm__(".symver first_" #name ", " #first_name "@" FIRST_VERSION); \
    type __wrap_##name parameters { return first_##name arguments; }

// Since 2.29. They differ only in how they report errors.
FORWARD(double, exp, exp, (double x), (x))
FORWARD(double, exp2, exp2, (double x), (x))
FORWARD(double, log, log, (double x), (x))
FORWARD(double, log2, log2, (double x), (x))
FORWARD(double, pow, pow, (double x, double y), (x, y))
// Since 2.38. It differs only in reading 0b as a prefix.
FORWARD(long, __isoc23_strtol, strtol, (const char *text, char **end, int base), (text, end, base))

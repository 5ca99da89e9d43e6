#include <format>

#ifdef TUTTI_FORMATTER
template TUTTI_FORMATTER;
#endif

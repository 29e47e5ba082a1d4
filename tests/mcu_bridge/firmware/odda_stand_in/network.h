/* The application's backbone. */

#include <stddef.h>

#ifdef NO_DIRECTION
void network_run(void *memory, size_t size, void *output, void **weights, int execution);
#else
void network_run(void *memory, size_t size, void *output, void **weights, int execution, int direction);
#endif

/* The programs for Linux 5.17 and later. User space loads only those that a run needs. */
#define LEGACY 0

#include "events.h"
#include "python_targets.h"
#include "waits.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

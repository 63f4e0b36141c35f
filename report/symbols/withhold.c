/* Keeps memory from children. */
#include "report/symbols/withhold.h"

#include <sys/mman.h>
#include <unistd.h>

/* Only whole pages, since malloc has other things in the rest. Failure costs only time. */
static void withhold(void *memory, size_t size, bool withheld)
{
	size_t page = (size_t)getpagesize(), lead = -(uintptr_t)memory % page;

	if (size >= lead + page)
		madvise((char *)memory + lead, (size - lead) / page * page,
			withheld ? MADV_DONTFORK : MADV_DOFORK);
}

void op_withhold_table(const struct op_table *table, bool withheld)
{
	withhold(table->rows, (size_t)table->room * table->row_size, withheld);
	withhold(table->slots, ((size_t)table->slot_mask + 1) * sizeof(*table->slots), withheld);
}

/* Functions for replayed stacks to name. It is compiled, and never run. */
static volatile unsigned sink;

static inline __attribute__((always_inline)) void inner_step(void)
{
	sink += 3; /* </script> in the source */
}

void has_inline(void);
void has_inline(void)
{
	inner_step();
}

#define FUNCTION(name, step)    \
	void name(void);        \
	void name(void)         \
	{                       \
		sink ^= (step); \
	}

FUNCTION(parse, 5)
FUNCTION(render, 6)
FUNCTION(recurse, 7)
FUNCTION(copy, 8)

int main(void)
{
	return (int)sink;
}

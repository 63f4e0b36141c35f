/* Only samples come while the attributor is shared, so no mapping changes and no table goes. Each
 * thread unwinds by itself. One lock covers the tick's frames and counts, and another the rest. */
#include "daemon/count/shards.h"

#include <pthread.h>

#include "daemon/count/keys.h"

struct shard {
	struct op_sink sink;
	struct op_attributor *attributor;
	struct op_unwinder *unwinder;
	struct op_batch batch;
};

struct op_shards {
	pthread_mutex_t counts;
	OP_ARRAY(struct shard *) all;
	pthread_mutex_t rest;
};

static bool take_sample(struct op_sink *sink, const struct op_record *record)
{
	struct shard *shard = (struct shard *)sink;
	struct op_attributor *attributor = shard->attributor;
	struct op_shards *shards = attributor->shards;
	struct op_count_key key;
	struct op_space space;
	struct op_stack stack;

	pthread_mutex_lock(&shards->rest);

	enum op_fate fate = op_place_sample(attributor, record, &key, &space);

	pthread_mutex_unlock(&shards->rest);
	if (fate == OP_STORED &&
	    !op_find_stack(attributor, shard->unwinder, &record->sample, &space, &stack))
		return false;
	pthread_mutex_lock(&shards->rest);
	op_attributor_enter(attributor, &shard->batch, record, &key, &stack, fate);
	pthread_mutex_unlock(&shards->rest);
	if (op_batch_is_full(&shard->batch)) {
		pthread_mutex_lock(&shards->counts);
		op_batch_flush(&shard->batch, attributor->tick);
		pthread_mutex_unlock(&shards->counts);
	}
	return true;
}

static struct op_shards *create(void)
{
	struct op_shards *shards = op_alloc(1, sizeof(*shards));
	pthread_mutexattr_t spinning;

	/* `rest` is held for far less time than it takes to sleep. */
	pthread_mutexattr_init(&spinning);
	pthread_mutexattr_settype(&spinning, PTHREAD_MUTEX_ADAPTIVE_NP);
	pthread_mutex_init(&shards->rest, &spinning);
	pthread_mutexattr_destroy(&spinning);
	pthread_mutex_init(&shards->counts, NULL);
	return shards;
}

struct op_sink *op_shards_share(struct op_sink *whole, unsigned index)
{
	struct op_attributor *attributor = (struct op_attributor *)whole;

	if (!attributor->plan->has_stacks || attributor->fill >= OP_TICK_CROWDED)
		return NULL;
	if (!attributor->shards)
		attributor->shards = create();
	while (attributor->shards->all.count <= index) {
		struct shard *shard = op_alloc(1, sizeof(*shard));

		shard->sink.accept = take_sample;
		shard->attributor = attributor;
		shard->unwinder =
			op_unwinder_share(attributor->unwinder, &attributor->shards->rest);
		*OP_PUSH(&attributor->shards->all) = shard;
	}
	op_unwinder_collect(attributor->unwinder);
	return &attributor->shards->all.at[index]->sink;
}

void op_shards_gather(struct op_sink *whole)
{
	struct op_attributor *attributor = (struct op_attributor *)whole;

	for (size_t i = 0; i < attributor->shards->all.count; i++)
		op_batch_flush(&attributor->shards->all.at[i]->batch, attributor->tick);
	op_attributor_weigh(attributor);
}

void op_shards_destroy(struct op_shards *shards)
{
	if (!shards)
		return;
	for (size_t i = 0; i < shards->all.count; i++) {
		op_unwinder_destroy(shards->all.at[i]->unwinder);
		op_batch_free(&shards->all.at[i]->batch);
		free(shards->all.at[i]);
	}
	pthread_mutex_destroy(&shards->counts);
	pthread_mutex_destroy(&shards->rest);
	free(shards->all.at);
	free(shards);
}

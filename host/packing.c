/* Packs and unpacks any run of bytes of a datatype, straight from Open MPI's description of it. Its own
 * convertor goes only from front to back, and stops only at whole numbers.
 *
 * A description is a list of entries. An entry is either so many blocks at a stride, or a loop, whose own
 * list lies between its two markers. */
#include "host/compat.h"
#include "host/copy.h"

#include "opal/datatype/opal_datatype_internal.h"

struct conversion {
  bool packs;
  bool is_on_device;
  char* packed; /* the next byte */
  struct tutti_host_bookmark* bookmark;
};

/* Elements may lie at absolute addresses, from MPI_BOTTOM, so they are numbers and not pointers. */
typedef uintptr_t address;

static size_t least(size_t left, size_t right) { return left < right ? left : right; }

[[gnu::always_inline]] static inline void copy_each(address to, ptrdiff_t to_stride, address from,
                                                    ptrdiff_t from_stride, size_t length, size_t count) {
  for (; count > 0; --count, to += to_stride, from += from_stride) tutti_copy((void*)to, (void*)from, length);
}

static void copy_strided(address to, ptrdiff_t to_stride, address from, ptrdiff_t from_stride, size_t length,
                         size_t count) {
  /* A fixed length compiles to a move instead of a call. */
  switch (length) {
    case 1: return copy_each(to, to_stride, from, from_stride, 1, count);
    case 2: return copy_each(to, to_stride, from, from_stride, 2, count);
    case 4: return copy_each(to, to_stride, from, from_stride, 4, count);
    case 8: return copy_each(to, to_stride, from, from_stride, 8, count);
    case 12: return copy_each(to, to_stride, from, from_stride, 12, count);
    case 16: return copy_each(to, to_stride, from, from_stride, 16, count);
    case 24: return copy_each(to, to_stride, from, from_stride, 24, count);
    case 32: return copy_each(to, to_stride, from, from_stride, 32, count);
    default: return copy_each(to, to_stride, from, from_stride, length, count);
  }
}

static void copy_blocks(const struct conversion* self, address user, ptrdiff_t stride, char* packed,
                        size_t packed_stride, size_t length, size_t count) {
  for (; self->is_on_device && count > 0; --count, user += stride, packed += packed_stride)
    tutti_host_copy_with_device(self->packs ? packed : (char*)user, self->packs ? (char*)user : packed,
                                length);
  if (self->packs)
    return copy_strided((address)packed, (ptrdiff_t)packed_stride, user, stride, length, count);
  copy_strided(user, stride, (address)packed, (ptrdiff_t)packed_stride, length, count);
}

static bool is_loop(const dt_elem_desc_t* entry) { return entry->elem.common.type == OPAL_DATATYPE_LOOP; }

static size_t block_length(const dt_elem_desc_t* entry) {
  return entry->elem.blocklen * opal_datatype_basicDatatypes[entry->elem.common.type]->size;
}

static size_t entry_size(const dt_elem_desc_t* entry) {
  return is_loop(entry) ? entry->loop.loops * entry[entry->loop.items].end_loop.size
                        : entry->elem.count * block_length(entry);
}

static const dt_elem_desc_t* entry_after(const dt_elem_desc_t* entry) {
  return entry + 1 + (is_loop(entry) ? entry->loop.items : 0);
}

static const dt_elem_desc_t* entry_before(const dt_elem_desc_t* entry) {
  --entry;
  return entry - (entry->elem.common.type == OPAL_DATATYPE_END_LOOP ? entry->end_loop.items : 0);
}

static void convert_blocks(struct conversion* self, const dt_elem_desc_t* entry, address base, size_t from,
                           size_t size) {
  const size_t length = block_length(entry);
  address user = base + entry->elem.disp;
  if (from != 0) {
    user += from / length * entry->elem.extent;
    from %= length;
  }
  while (size > 0) {
    const size_t part = least(length - from, size);
    const size_t count = part == length && size > length ? size / length : 1;
    copy_blocks(self, user + from, entry->elem.extent, self->packed, length, part, count);
    self->packed += part * count;
    size -= part * count;
    user += count * entry->elem.extent;
    from = 0;
  }
}

/* A list that is repeated, as in a loop or in an array of elements. */
struct body {
  const dt_elem_desc_t* first;
  const dt_elem_desc_t* end;
  size_t size;
  ptrdiff_t extent;
};

enum { most_fields = 8, rounds_in_a_batch = 256, longest_searched_list = 32 };

/* Whether it is like a small structure: a few single blocks. */
static bool is_small(const struct body* body) {
  if (body->end - body->first > most_fields) return false;
  for (const dt_elem_desc_t* entry = body->first; entry < body->end; ++entry) {
    if (is_loop(entry) || entry->elem.count > most_fields) return false;
  }
  return true;
}

/* Field by field, so that each is one tight loop. */
static void convert_small(struct conversion* self, const struct body* body, address base, size_t rounds) {
  char* packed = self->packed;
  for (const dt_elem_desc_t* entry = body->first; entry < body->end; ++entry) {
    const size_t length = block_length(entry);
    for (size_t block = 0; block < entry->elem.count; ++block, packed += length) {
      copy_blocks(self, base + entry->elem.disp + block * entry->elem.extent, body->extent, packed,
                  body->size, length, rounds);
    }
  }
  self->packed += rounds * body->size;
}

static void convert_body(struct conversion* self, const struct body* body, address base, size_t from,
                         size_t size);

static struct body body_of_loop(const dt_elem_desc_t* entry) {
  const dt_elem_desc_t* marker = entry + entry->loop.items;
  return (struct body){entry + 1, marker, marker->end_loop.size, entry->loop.extent};
}

/* The entry that holds the byte `from` of a round. `at` is where the entry starts. */
static const dt_elem_desc_t* find_entry(const struct body* body, size_t from, size_t* at,
                                        struct tutti_host_bookmark* bookmark) {
  const bool is_long = body->end - body->first > longest_searched_list;
  const bool is_marked = is_long && from != 0 && bookmark->list == body->first;
  const dt_elem_desc_t* entry = is_marked ? bookmark->entry : body->first;
  *at = is_marked ? bookmark->offset : 0;
  while (*at > from) *at -= entry_size(entry = entry_before(entry));
  for (; *at + entry_size(entry) <= from; entry = entry_after(entry)) *at += entry_size(entry);
  if (is_long) *bookmark = (struct tutti_host_bookmark){body->first, entry, *at};
  return entry;
}

/* Within one round of the body. */
// NOLINTNEXTLINE(misc-no-recursion): as deep as the type's loops
static void convert_round(struct conversion* self, const struct body* body, address base, size_t from,
                          size_t size) {
  size_t at = 0;
  const dt_elem_desc_t* entry = find_entry(body, from, &at, self->bookmark);
  for (from -= at; size > 0; entry = entry_after(entry), from = 0) {
    const size_t part = least(entry_size(entry) - from, size);
    if (part != 0 && is_loop(entry)) {
      const struct body loop = body_of_loop(entry);
      convert_body(self, &loop, base, from, part);
    } else if (part != 0) {
      convert_blocks(self, entry, base, from, part);
    }
    size -= part;
  }
}

// NOLINTNEXTLINE(misc-no-recursion)
static void convert_body(struct conversion* self, const struct body* body, address base, size_t from,
                         size_t size) {
  if (from >= body->size) {
    base += from / body->size * body->extent;
    from %= body->size;
  }
  const bool goes_by_field = size >= 2 * body->size && is_small(body);
  while (size > 0) {
    size_t rounds = 1;
    size_t part = least(body->size - from, size);
    if (goes_by_field && part == body->size) {
      rounds = least(size / part, rounds_in_a_batch);
      convert_small(self, body, base, rounds);
    } else {
      convert_round(self, body, base, from, part);
    }
    size -= part * rounds;
    base += rounds * body->extent;
    from = 0;
  }
}

static struct body body_of_type(MPI_Datatype type) {
  const opal_datatype_t* base = &type->super;
  const dt_type_desc_t* description = base->opt_desc.used != 0 ? &base->opt_desc : &base->desc;
  return (struct body){description->desc, description->desc + description->used, base->size,
                       base->ub - base->lb};
}

static void convert(const struct tutti_host_place* place, size_t skipped, bool packs, size_t size,
                    void* packed) {
  const struct body whole = body_of_type(place->type);
  convert_body(&(struct conversion){packs, place->is_on_device, packed, place->bookmark}, &whole,
               (address)place->element, place->offset + skipped, size);
}

void tutti_host_convert(const struct tutti_host_place* place, bool packs, size_t size, void* packed) {
  convert(place, 0, packs, size, packed);
}

/* Equal blocks at a stride, of which the first `used` bytes are done. */
struct stripe {
  address first;
  size_t length;
  ptrdiff_t stride;
  size_t count;
  size_t used;
};

static struct stripe find_stripe(const struct tutti_host_place* place, size_t skipped) {
  struct body body = body_of_type(place->type);
  address base = (address)place->element;
  for (size_t from = place->offset + skipped, rounds = SIZE_MAX / 2;;) {
    const size_t round = from / body.size;
    base += round * body.extent;
    from %= body.size;
    size_t at = 0;
    const dt_elem_desc_t* entry = find_entry(&body, from, &at, place->bookmark);
    from -= at;
    if (is_loop(entry)) {
      body = body_of_loop(entry);
      rounds = entry->loop.loops;
      continue;
    }
    const size_t length = block_length(entry);
    base += entry->elem.disp;
    if (length == body.size) return (struct stripe){base, length, body.extent, rounds - round, from};
    return (struct stripe){base + from / length * entry->elem.extent, length, entry->elem.extent,
                           entry->elem.count - from / length, from % length};
  }
}

/* How many parts of that length come next at one stride: whole blocks, or the rest of one. */
static size_t count_parts(const struct stripe* stripe, size_t length, ptrdiff_t* stride) {
  *stride = stripe->length == length ? stripe->stride : (ptrdiff_t)length;
  return stripe->length == length ? stripe->count : (stripe->length - stripe->used) / length;
}

static void pass_parts(struct stripe* stripe, size_t length, size_t count) {
  if (stripe->length != length) {
    stripe->used = (stripe->used + length * count) % stripe->length;
    count = stripe->used == 0;
  }
  stripe->first += count * stripe->stride;
  stripe->count -= count;
}

enum { batch = 8 << 10 };

/* The next batch, through a buffer. Returns its size. */
static size_t pack_and_unpack(const struct tutti_host_place* target, const struct tutti_host_place* source,
                              size_t done, size_t size) {
  char packed[batch];
  const size_t part = least(batch, size - done);
  convert(source, done, true, part, packed);
  convert(target, done, false, part, packed);
  return part;
}

void tutti_host_copy(const struct tutti_host_place* target, const struct tutti_host_place* source,
                     size_t size) {
  enum { least_step = 128 };
  size_t done = 0;
  while ((target->is_on_device || source->is_on_device) && done < size)
    done += pack_and_unpack(target, source, done, size);
  struct stripe to = {};
  struct stripe from = {};
  for (size_t short_steps = 0; done < size;) {
    if (to.count == 0) to = find_stripe(target, done);
    if (from.count == 0) from = find_stripe(source, done);
    const size_t length = least(least(to.length - to.used, from.length - from.used), size - done);
    ptrdiff_t to_stride = 0;
    ptrdiff_t from_stride = 0;
    const size_t count =
        least(least(count_parts(&to, length, &to_stride), count_parts(&from, length, &from_stride)),
              (size - done) / length);
    copy_strided(to.first + to.used, to_stride, from.first + from.used, from_stride, length, count);
    pass_parts(&to, length, count);
    pass_parts(&from, length, count);
    done += length * count;
    short_steps = length * count < least_step ? short_steps + 1 : 0;
    if (short_steps < 4 || done == size) continue;

    /* Where the types have only a few bytes in common at a time, two passes in the cache are quicker. */
    done += pack_and_unpack(target, source, done, size);
    to.count = from.count = short_steps = 0;
  }
}

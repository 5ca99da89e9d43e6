/* Packs and unpacks any run of bytes of a datatype, straight from Open MPI's description of it. Its own
 * convertor goes only from front to back, and stops only at whole numbers.
 *
 * A description is a list of entries. An entry is either so many blocks at a stride, or a loop, whose own
 * list lies between its two markers. */
#include "host/compat.h"

#include "opal/datatype/opal_datatype_internal.h"

struct conversion {
  bool packs;
  char* packed; /* the next byte */
  struct tutti_host_bookmark* bookmark;
};

/* Elements may lie at absolute addresses, from MPI_BOTTOM, so they are numbers and not pointers. */
typedef uintptr_t address;

[[gnu::always_inline]] static inline void copy_each(address to, ptrdiff_t to_stride, address from,
                                                    ptrdiff_t from_stride, size_t length, size_t count) {
  for (; count > 0; --count, to += to_stride, from += from_stride) memcpy((void*)to, (void*)from, length);
}

static void copy_blocks(bool packs, address user, ptrdiff_t stride, char* packed, size_t packed_stride,
                        size_t length, size_t count) {
  const address to = packs ? (address)packed : user;
  const address from = packs ? user : (address)packed;
  const ptrdiff_t to_stride = packs ? (ptrdiff_t)packed_stride : stride;
  const ptrdiff_t from_stride = packs ? stride : (ptrdiff_t)packed_stride;
  /* A fixed length compiles to a move instead of a call. */
  switch (length) {
    case 4: copy_each(to, to_stride, from, from_stride, 4, count); break;
    case 8: copy_each(to, to_stride, from, from_stride, 8, count); break;
    case 12: copy_each(to, to_stride, from, from_stride, 12, count); break;
    case 16: copy_each(to, to_stride, from, from_stride, 16, count); break;
    default: copy_each(to, to_stride, from, from_stride, length, count);
  }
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
    const size_t part = length - from < size ? length - from : size;
    const size_t count = part == length && size > length ? size / length : 1;
    copy_blocks(self->packs, user + from, entry->elem.extent, self->packed, length, part, count);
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
      copy_blocks(self->packs, base + entry->elem.disp + block * entry->elem.extent, body->extent, packed,
                  body->size, length, rounds);
    }
  }
  self->packed += rounds * body->size;
}

static void convert_body(struct conversion* self, const struct body* body, address base, size_t from,
                         size_t size);

/* Within one round of the body. */
// NOLINTNEXTLINE(misc-no-recursion): as deep as the type's loops
static void convert_round(struct conversion* self, const struct body* body, address base, size_t from,
                          size_t size) {
  const bool is_long = body->end - body->first > longest_searched_list;
  const bool is_marked = is_long && from != 0 && self->bookmark->list == body->first;
  const dt_elem_desc_t* entry = is_marked ? self->bookmark->entry : body->first;
  size_t at = is_marked ? self->bookmark->offset : 0;
  while (at > from) at -= entry_size(entry = entry_before(entry));
  for (;; entry = entry_after(entry)) {
    const size_t end = at + entry_size(entry);
    const size_t part = end <= from ? 0 : end - from < size ? end - from : size;
    if (part != 0 && is_loop(entry)) {
      const dt_elem_desc_t* marker = entry + entry->loop.items;
      convert_body(self, &(struct body){entry + 1, marker, marker->end_loop.size, entry->loop.extent}, base,
                   from - at, part);
    } else if (part != 0) {
      convert_blocks(self, entry, base, from - at, part);
    }
    from += part;
    if ((size -= part) == 0) break;
    at = end;
  }
  if (is_long) *self->bookmark = (struct tutti_host_bookmark){body->first, entry, at};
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
    size_t part = body->size - from < size ? body->size - from : size;
    if (goes_by_field && part == body->size) {
      rounds = size / part < rounds_in_a_batch ? size / part : rounds_in_a_batch;
      convert_small(self, body, base, rounds);
    } else {
      convert_round(self, body, base, from, part);
    }
    size -= part * rounds;
    base += rounds * body->extent;
    from = 0;
  }
}

void tutti_host_convert(MPI_Datatype type, bool packs, void* element, size_t from, size_t size, void* packed,
                        struct tutti_host_bookmark* bookmark) {
  const opal_datatype_t* base = &type->super;
  const dt_type_desc_t* description = base->opt_desc.used != 0 ? &base->opt_desc : &base->desc;
  const struct body whole = {description->desc, description->desc + description->used, base->size,
                             base->ub - base->lb};
  convert_body(&(struct conversion){packs, packed, bookmark}, &whole, (address)element, from, size);
}

#include "tests/mpi/buffer.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

namespace tutti::test {
namespace {

constexpr std::byte filler{0xa5};
/// Wider than any form reaches outside its stride, and keeps every type aligned.
constexpr std::ptrdiff_t guard_bytes = 128;

Footprint words_at(std::ptrdiff_t first, std::ptrdiff_t second, std::ptrdiff_t third, std::ptrdiff_t stride) {
  return {{{first, 4}, {second, 4}, {third, 4}}, stride};
}

Footprint footprint_of(const Content& content, Form form) {
  switch (form) {
    case Form::holes: return words_at(0, 8, 20, 28);
    case Form::negative_bounds: return words_at(-20, -12, -8, 24);
    case Form::permuted: return words_at(8, 0, 4, 12);
    case Form::shifted: return words_at(40, 44, 48, 12);
    case Form::backwards: return words_at(0, 4, 8, -12);
    case Form::bottom: return words_at(0, 4, 12, 16);
    default: return content.footprint;
  }
}

Unit read_unit(const Footprint& footprint, const std::byte* start, std::ptrdiff_t index) {
  Unit unit{};
  std::byte* next = unit.data();
  for (const Run& run : footprint.runs) {
    next = std::copy_n(start + index * footprint.stride + run.offset, run.size, next);
  }
  return unit;
}

void write_unit(const Footprint& footprint, std::byte* start, std::ptrdiff_t index, const Unit& unit) {
  const std::byte* next = unit.data();
  for (const Run& run : footprint.runs) {
    std::memcpy(start + index * footprint.stride + run.offset, next, run.size);
    next += run.size;
  }
}

/// The closed form: any rank can tell what any other sends.
Unit unit_of(const Content& content, const Block& block, std::uint64_t seed, int index) {
  const auto sent_by = [&](int rank) { return content.make(mix(index, rank * 4099 + block.to + seed)); };
  Unit unit = sent_by(block.first);
  for (int rank = block.first + 1; rank <= block.last; ++rank) {
    unit = content.combine(content.operation, unit, sent_by(rank));
  }
  return unit;
}

std::byte* offset_by(void* address, MPI_Aint offset) {
  return reinterpret_cast<std::byte*>(reinterpret_cast<MPI_Aint>(address) + offset);
}

void reduce_triples(Operation operation, Form form, void* in, void* inout, int count, MPI_Datatype type) {
  const Content& content = triples(operation);
  const Footprint footprint = footprint_of(content, form);
  MPI_Aint shift = 0;
  MPI_Aint extent = 0;
  if (form == Form::bottom) MPI_Type_get_true_extent(type, &shift, &extent);
  int size = 0;
  MPI_Type_size(type, &size);
  for (std::ptrdiff_t index = 0; index < std::ptrdiff_t{count} * size / content.footprint.stride; ++index) {
    const Unit result = content.combine(operation, read_unit(footprint, offset_by(in, shift), index),
                                        read_unit(footprint, offset_by(inout, shift), index));
    write_unit(footprint, offset_by(inout, shift), index, result);
  }
}

/// MPI gives a user function no context, so there is one for each form.
template <Operation operation, std::size_t... forms>
constexpr auto user_functions(std::index_sequence<forms...> /*all*/) {
  return std::array<MPI_User_function*, sizeof...(forms)>{
      [](void* in, void* inout, int* count, MPI_Datatype* type) {
        reduce_triples(operation, static_cast<Form>(forms), in, inout, *count, *type);
      }...};
}

}  // namespace

MPI_Op create_user_operation(Operation operation, Form form) {
  constexpr std::make_index_sequence<form_names.size()> forms;
  const bool commutes = operation == Operation::user_sum;
  const auto functions = commutes ? user_functions<Operation::user_sum>(forms)
                                  : user_functions<Operation::matrix_product>(forms);
  MPI_Op handle = MPI_OP_NULL;
  MPI_Op_create(functions[static_cast<std::size_t>(form)], commutes ? 1 : 0, &handle);
  return handle;
}

Buffer::Buffer(const Content& content, const std::vector<Block>& blocks, const std::vector<Form>& forms,
               bool scattered)
    : content_(content), slots_(blocks.size()), displacements_(blocks.size()) {
  const bool one_form = forms.size() == 1;
  const auto form_of = [&](std::size_t slot) { return forms[one_form ? 0 : slot]; };
  const auto per_unit = [&](std::size_t slot) { return form_of(slot) == Form::plain ? content.per_unit : 1; };

  std::ptrdiff_t units_before = 0;
  std::ptrdiff_t span = 0;
  for (std::size_t step = 0; step < blocks.size(); ++step) {
    const std::size_t slot = scattered ? blocks.size() - 1 - step : step;
    const Footprint footprint = footprint_of(content, form_of(slot));
    const int units = blocks[slot].units;
    const std::ptrdiff_t room = units + (scattered ? 2 : 0);
    const std::ptrdiff_t own_position = span + (footprint.stride < 0 ? room * -footprint.stride : 0);
    slots_[slot] = {footprint, one_form ? units_before * footprint.stride : own_position, units};
    displacements_[slot] = static_cast<int>(units_before * per_unit(slot));
    units_before += room;
    span += room * std::abs(footprint.stride) + (one_form ? 0 : guard_bytes);
  }
  storage_.assign(span + 2 * guard_bytes, filler);
  origin_ = storage_.data() + guard_bytes + (one_form && forms[0] == Form::backwards ? span : 0);
  if (one_form && forms[0] == Form::bottom) MPI_Get_address(origin_, &shift_);

  for (std::size_t slot = 0; slot < blocks.size(); ++slot) {
    counts_.push_back(form_of(slot) == Form::single ? 1 : blocks[slot].units * per_unit(slot));
    byte_displacements_.push_back(static_cast<int>(slots_[slot].position));
    if (slot < forms.size()) add_type(forms[slot], blocks[slot].units);
  }
  types_.resize(blocks.size(), types_.front());
}

void Buffer::add_type(Form form, int units) {
  MPI_Datatype& type = types_.emplace_back(content_.type);
  if (form == Form::plain) return;
  if (form == Form::contiguous || form == Form::single) {
    MPI_Type_contiguous(content_.per_unit * (form == Form::single ? units : 1), content_.type, &type);
  } else {
    const Footprint footprint = footprint_of(content_, form);
    std::vector<MPI_Aint> offsets;
    for (const Run& run : footprint.runs) offsets.push_back(shift_ + run.offset);
    MPI_Datatype words = MPI_DATATYPE_NULL;
    MPI_Type_create_hindexed_block(content_.per_unit, 1, offsets.data(), content_.type, &words);
    MPI_Type_create_resized(words, *std::min_element(offsets.begin(), offsets.end()), footprint.stride,
                            &type);
    MPI_Type_free(&words);
  }
  MPI_Type_commit(&type);
  derived_.push_back(type);
}

void Buffer::free_types() {
  for (MPI_Datatype& type : derived_) MPI_Type_free(&type);
  derived_.clear();
}

void* Buffer::address(const Buffer& described_by) const { return offset_by(origin_, -described_by.shift_); }

void Buffer::write(std::size_t slot, const Block& block, std::uint64_t seed) {
  for (int index = 0; index < block.units; ++index) {
    write_unit(slots_[slot].footprint, origin_ + slots_[slot].position, index,
               unit_of(content_, block, seed, index));
  }
}

std::optional<int> Buffer::first_wrong_unit(std::size_t slot, const Block& block, std::uint64_t seed) const {
  for (int index = 0; index < block.units; ++index) {
    const Unit found = read_unit(slots_[slot].footprint, origin_ + slots_[slot].position, index);
    if (!content_.equal(found, unit_of(content_, block, seed, index))) return index;
  }
  return std::nullopt;
}

bool Buffer::wipe() {
  Unit blank;
  blank.fill(filler);
  for (const Slot& slot : slots_) {
    const Run& first = slot.footprint.runs[0];
    if (std::cmp_equal(first.size, slot.footprint.stride)) {
      std::fill_n(origin_ + slot.position + first.offset, slot.units * first.size, filler);
      continue;
    }
    for (int index = 0; index < slot.units; ++index) {
      write_unit(slot.footprint, origin_ + slot.position, index, blank);
    }
  }
  // All bytes equal the first one.
  return storage_[0] != filler || std::memcmp(storage_.data(), storage_.data() + 1, storage_.size() - 1) != 0;
}

}  // namespace tutti::test

/* Datatypes and operations. */
#include "host/compat.h"

void tutti_host_describe_type(MPI_Datatype type, struct tutti_host_type* description) {
  const opal_datatype_t* base = &type->super;
  description->size = base->size;
  description->extent = base->ub - base->lb;
  description->true_lower_bound = base->size == 0 ? 0 : base->true_lb;
  description->true_extent = base->true_ub - base->true_lb;
  description->is_contiguous =
      (base->flags & OPAL_DATATYPE_FLAG_CONTIGUOUS) != 0 && (size_t)description->true_extent == base->size;
  description->is_predefined = ompi_datatype_is_predefined(type);
}

bool tutti_host_commutes(MPI_Op op) { return ompi_op_is_commute(op); }

int tutti_host_operation_number(MPI_Op op) { return ompi_op_is_intrinsic(op) ? op->o_f_to_c_index : 0; }

const char* tutti_host_operation_name(int number) {
#define NAME(op) [OMPI_OP_BASE_FORTRAN_##op] = "MPI_" #op
  static const char* const names[32] = {NAME(MAX),    NAME(MIN),    NAME(SUM),    NAME(PROD), NAME(LAND),
                                        NAME(BAND),   NAME(LOR),    NAME(BOR),    NAME(LXOR), NAME(BXOR),
                                        NAME(MAXLOC), NAME(MINLOC), NAME(REPLACE)};
#undef NAME
  return names[number] ?: "a user's operation";
}

const char* tutti_host_type_name(MPI_Datatype type) {
  /* Open MPI makes up names such as this for some derived types. */
  return type == nullptr || strncmp(type->name, "Dup ", 4) == 0 ? "" : type->name;
}

enum tutti_host_number tutti_host_number_of(MPI_Datatype type) {
  if (!ompi_datatype_is_predefined(type)) return TUTTI_OTHER;
  /* Open MPI's table has these wrong, or lacks them in some releases. */
  if (type == MPI_OFFSET || type == MPI_LONG) return TUTTI_SIGNED;
  if (type == MPI_UNSIGNED_LONG) return TUTTI_UNSIGNED;
  switch (ompi_op_ddt_map[type->id]) {
    case OMPI_OP_BASE_TYPE_INT8_T:
    case OMPI_OP_BASE_TYPE_INT16_T:
    case OMPI_OP_BASE_TYPE_INT32_T:
    case OMPI_OP_BASE_TYPE_INT64_T:
    case OMPI_OP_BASE_TYPE_INTEGER:
    case OMPI_OP_BASE_TYPE_INTEGER1:
    case OMPI_OP_BASE_TYPE_INTEGER2:
    case OMPI_OP_BASE_TYPE_INTEGER4:
    case OMPI_OP_BASE_TYPE_INTEGER8: return TUTTI_SIGNED;
    case OMPI_OP_BASE_TYPE_UINT8_T:
    case OMPI_OP_BASE_TYPE_UINT16_T:
    case OMPI_OP_BASE_TYPE_UINT32_T:
    case OMPI_OP_BASE_TYPE_UINT64_T:
    case OMPI_OP_BASE_TYPE_BYTE: return TUTTI_UNSIGNED;
    case OMPI_OP_BASE_TYPE_FLOAT:
    case OMPI_OP_BASE_TYPE_DOUBLE:
    case OMPI_OP_BASE_TYPE_REAL:
    case OMPI_OP_BASE_TYPE_REAL4:
    case OMPI_OP_BASE_TYPE_REAL8:
    case OMPI_OP_BASE_TYPE_DOUBLE_PRECISION:
      return type->super.size <= sizeof(double) ? TUTTI_REAL : TUTTI_OTHER;
    default: return TUTTI_OTHER;
  }
}

bool tutti_host_is_builtin(MPI_Op op, MPI_Datatype type) {
  return ompi_op_is_intrinsic(op) && ompi_datatype_is_predefined(type) &&
         op->o_3buff_intrinsic.fns[ompi_op_ddt_map[type->id]] != NULL;
}

void tutti_host_reduce(MPI_Op op, MPI_Datatype type, const void* left, void* right, int count) {
  ompi_op_reduce(op, (void*)left, right, count, type);
}

void tutti_host_reduce_into(MPI_Op op, MPI_Datatype type, void* target, const void* left, const void* right,
                            int count) {
  ompi_3buff_op_reduce(op, (void*)left, (void*)right, target, count, type);
}

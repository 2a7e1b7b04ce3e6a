#ifdef BQUANT_NO_CODEGEN
#include "bquant/Codegen/ProductKernels.h"
namespace bquant {
mlir::FailureOr<Schedules> chooseSchedules(const Product &product,
                                           const Target &, const Schedules &,
                                           const ScheduleOptions &) {
  return product.contraction->emitError("this build has no product kernels");
}
Schedules getNeighbours(const Product &, const Target &, const Schedule &,
                        int64_t) {
  return {};
}
mlir::LogicalResult emitProduct(const Product &, const Schedules &,
                                const Target &, LaunchSequence &) {
  return mlir::failure();
}
} // namespace bquant
#endif

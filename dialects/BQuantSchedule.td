//===- BQuantSchedule.td - How a product runs --------------*- tablegen -*-===//

#ifndef BQUANT_SCHEDULE_TD
#define BQUANT_SCHEDULE_TD

include "BQuantDialect.td"
include "mlir/IR/AttrTypeBase.td"

def BQuant_ScheduleAttr : AttrDef<BQuant_Dialect, "Schedule"> {
  let mnemonic = "schedule";
  let summary = "One way to run a product on a GPU";
  let description = [{
    A matmul or its contraction may carry `bquant.schedule`: one schedule, or an
    array of them by rising `max_columns`. A launch takes the first that serves
    its columns. Every field is optional; `bquant-select-schedule` keeps those
    that are given, chooses the others, and refuses what cannot run.

    ```mlir
    #narrow = #bquant.schedule<max_columns = 1, engine = dp4a, tile_rows = 8>
    ```

    | Field | Meaning |
    |---|---|
    | `max_columns` | The most columns that it serves; any number if left out. For experts, tokens times slots. |
    | `engine` | The instructions that multiply: `fma`, `dp4a`, `mma_int8`, `mma_half`, `wgmma` or `block_scaled`. |
    | `copy` | How weights reach the ring in shared memory: by warps of their own (`async` or `bulk`), or by those that multiply, between barriers of the block (`lockstep`). Vulkan has only the last. |
    | `packing` | Who puts activations into the engine's order: each block (`fused`) or a kernel of its own, after which a block keeps them all (`separate`), passes them through a ring (`streamed`) or, in lockstep, reads them through the cache (`direct`). |
    | `overlap` | When the next kernel may join this one on an SM, to fetch its weights: never (`none`), or at once (`early`), which halves the shared memory and registers of each. |
    | `tile_rows`, `tile_columns` | The part of the result that a block computes at a time. |
    | `tile_depth` | The elements of each row in one stage of the ring. |
    | `warps`, `depth_warps` | The warps that multiply, and how many of them share the same rows. |
    | `depth_lanes` | The lanes of a warp that share a row. With tensor cores it is 4, or 1 for many columns of `mma_int8` and `mma_half` and for `block_scaled`. |
    | `segment_lanes` | Of those four lanes, the ones that divide each group of a scale among them: 1, 2 or 4. More need fewer tensor-core instructions, but each decodes the scales again. |
    | `copy_warps` | The warps that only copy; in lockstep, it equals `warps`. |
    | `slice` | The elements of a row that one thread decodes at a time. |
    | `table_copies` | How often a codebook is in shared memory. With 32, lookups never collide in its banks. |
    | `stages` | The stages of the ring; 1 or 2 in lockstep. |
    | `lookahead`, `start_lookahead` | How many of them may be on their way at once, and how many before the first has been read. |
    | `blocks_per_sm` | The blocks launched for each SM. |
    | `split_depth` | The blocks that share a tile, each summing a part of K. |
    | `distribution` | Whether each block takes an equal run of rows (`runs`), or whole tiles in turn (`waves`). Except for experts, the tiles of a last wave that would leave SMs idle are then divided along K. |
  }];
  let parameters = (ins AttrParameter<"::bquant::Schedule", "the fields",
                                      "const ::bquant::Schedule &">:$schedule);
  let hasCustomAssemblyFormat = 1;
}

#endif // BQUANT_SCHEDULE_TD

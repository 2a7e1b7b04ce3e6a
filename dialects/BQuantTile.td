//===- BQuantTile.td - How a product's work is divided -----*- tablegen -*-===//

#ifndef BQUANT_TILE_TD
#define BQUANT_TILE_TD

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/OpAsmInterface.td"
include "mlir/IR/OpBase.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Tile_Dialect : Dialect {
  let name = "bquant_tile";
  let cppNamespace = "::bquant::tile";
  let summary = "A product's kernels, their warps and their tiles";
  let description = [{
    These ops fill the `kernels` region of a `bquant.product`. They take the
    operands, the prologue and the epilogue from that product, and the sizes of their
    tiles from the schedule of their `variant`.

    A *job* multiplies one matrix by one tile of columns. A block goes through its
    rows of a job a *tile* at a time, and through K a *chunk* at a time. A tile's chunk
    passes through one *stage* of a *ring* in shared memory, and a warp multiplies it
    a *slice* at a time.
  }];
  let useDefaultTypePrinterParser = 1;
  let extraClassDeclaration = [{
    /// A back end adds its engines, in the order that the search tries them. They
    /// outlive the context.
    void addEngine(const Engine &engine) { engines.push_back(&engine); }
    ::llvm::ArrayRef<const Engine *> getEngines() const { return engines; }

    DecodeCache &getDecodeCache() { return decodeCache; }

  private:
    ::llvm::SmallVector<const Engine *> engines;
    DecodeCache decodeCache;
  }];
}

//===----------------------------------------------------------------------===//
// Types
//===----------------------------------------------------------------------===//

class Tile_Type<string name, string keyword> : TypeDef<Tile_Dialect, name> {
  let mnemonic = keyword;
}

def Tile_JobType : Tile_Type<"Job", "job"> {
  let summary = "a block's part of a job";
}

def Tile_RingType : Tile_Type<"Ring", "ring"> {
  let summary = "ring of stages";
}

def Tile_StageType : Tile_Type<"Stage", "stage"> {
  let summary = "acquired stage";
}

def Tile_SumsType : Tile_Type<"Sums", "sums"> {
  let summary = "a thread's sums";
  let description = "So many f32, in the order that the engine keeps them in.";
  let parameters = (ins "unsigned":$count);
  let assemblyFormat = "`<` $count `>`";
}

class Tile_Op<string mnemonic, list<Trait> traits = []>
    : Op<Tile_Dialect, mnemonic, traits>;

// An op whose results print as %name, which is what keeps a kernel readable.
class Tile_NamingOp<string mnemonic, string name, list<Trait> traits = []>
    : Tile_Op<mnemonic, traits # [
        DeclareOpInterfaceMethods<OpAsmOpInterface, ["getAsmResultNames"]>]> {
  let extraClassDefinition = !subst("NAME", name, [{
    void $cppClass::getAsmResultNames(::mlir::OpAsmSetValueNameFn setName) {
      setName(getOperation()->getResult(0), "NAME");
    }
  }]);
}

// The op runs in the warps of one role.
def Tile_InRole : NativeOpTrait<"InRole"> {
  let cppNamespace = "::bquant::tile";
}

def Tile_Bytes : MemRefRankOf<[I8], [1]>, BuildableType<
    "::mlir::MemRefType::get(::mlir::ShapedType::kDynamic, $_builder.getI8Type())">;
def Tile_Schedule : Attr<CPred<"::llvm::isa<::bquant::ScheduleAttr>($_self)">, "a schedule"> {
  let storageType = "::mlir::Attribute";
  let returnType = "::bquant::Schedule";
  let convertFromStorage = "::llvm::cast<::bquant::ScheduleAttr>($_self).getSchedule()";
}

def Tile_Count : ConfinedAttr<I32Attr, [IntPositive]>;
def Tile_Offset : ConfinedAttr<I32Attr, [IntNonNegative]>;

//===----------------------------------------------------------------------===//
// Variants and their kernels
//===----------------------------------------------------------------------===//

def Tile_VariantOp : Tile_Op<"variant", [
    AttrSizedOperandSegments, NoTerminator, SingleBlock,
    HasParent<"::bquant::ProductOp">]> {
  let summary = "The kernels of one schedule";
  let description = [{
    They run, in order, if the call has from `first_column` columns to the schedule's
    `max_columns`. The schedule is complete. In a launcher, the operands are the
    workspace that they pass data through.

    With a `share`, the product has only that many SMs of the target's typical card,
    and the rest of its team the others.

    ```mlir
    bquant_tile.variant from 2 #bquant.schedule<max_columns = 8, packing = separate, ...> {
      bquant_tile.pack
      bquant_tile.multiply
    }
    ```
  }];
  let arguments = (ins
    ConfinedAttr<I64Attr, [IntPositive]>:$first_column,
    OptionalAttr<ConfinedAttr<I32Attr, [IntPositive, IntMaxValue<1024>]>>:$share,
    Tile_Schedule:$schedule,
    Optional<Tile_Bytes>:$groups, Optional<Tile_Bytes>:$packed, Optional<Tile_Bytes>:$parts);
  let regions = (region SizedRegion<1>:$kernels);
  let assemblyFormat = [{
    `from` $first_column (`share` $share^)?
    oilist(`groups` `(` $groups `)` | `packed` `(` $packed `)` | `parts` `(` $parts `)`)
    $schedule attr-dict-with-keyword $kernels
  }];
  let extraClassDeclaration = [{
    bool servesSameColumns(VariantOp other) {
      return getFirstColumn() == other.getFirstColumn() &&
             getSchedule().maxColumns == other.getSchedule().maxColumns;
    }
  }];
  let hasVerifier = 1;
}

class Tile_KernelOp<string mnemonic> : Tile_Op<mnemonic, [HasParent<"VariantOp">]> {
  let assemblyFormat = "attr-dict";
}

def Tile_GroupSlotsOp : Tile_KernelOp<"group_slots"> {
  let summary = "A kernel that makes jobs of the slots of one expert, into `groups`";
}

def Tile_PackOp : Tile_KernelOp<"pack"> {
  let summary = "A kernel that runs the prologue, into `packed` in the engine's order";
}

def Tile_MultiplyOp : Tile_KernelOp<"multiply"> {
  let summary = "The kernel that reads the weights";
}

def Tile_AddPartsOp : Tile_KernelOp<"add_parts"> {
  let summary = "A kernel that runs the epilogue on `parts`: those of a split K, or a token's slots";
}

//===----------------------------------------------------------------------===//
// Roles and rings
//===----------------------------------------------------------------------===//

def Tile_RingOp : Tile_NamingOp<"ring", "ring", [HasParent<"::mlir::gpu::LaunchOp">]> {
  let summary = "Stages that some warps fill and others read";
  let description = [{
    The stages have `stage_bytes` each, from byte `offset` of shared memory on. Each has
    two barriers of 8 bytes, from byte `barriers` on: it is full after `fillers`
    arrivals, and empty after `readers`. `bulk` says that bulk copies fill it. A ring
    without bytes only signals.

    A ring in `lockstep` has no barriers. One role fills and reads it, and orders the two
    with `gpu.barrier`; to acquire a stage only names it.

    A *position* counts stages through two laps, and so includes their parity.

    ```mlir
    %ring = bquant_tile.ring 4 x 18432 at 1024 barriers 0 fillers 3 readers 256 bulk
    ```
  }];
  let arguments = (ins
    ConfinedAttr<I32Attr, [IntPositive, IntMaxValue<16>]>:$stages,
    Tile_Offset:$stage_bytes, Tile_Offset:$offset, Tile_Offset:$barriers,
    Tile_Count:$fillers, Tile_Count:$readers, UnitAttr:$bulk, UnitAttr:$lockstep);
  let results = (outs Tile_RingType:$ring);
  let assemblyFormat = [{
    $stages `x` $stage_bytes `at` $offset `barriers` $barriers
    `fillers` $fillers `readers` $readers (`bulk` $bulk^)? (`lockstep` $lockstep^)? attr-dict
  }];
  let hasVerifier = 1;
}

def Tile_RolesOp : Tile_Op<"roles", [
    NoTerminator, SingleBlock, HasParent<"::mlir::gpu::LaunchOp">]> {
  let summary = "Divides a block's warps among roles";
  let description = [{
    Sets up the rings, then gives the warps to the roles in order. Roles meet only in
    the rings. With `registers`, each thread of the first role gets the first number,
    and all others keep the second.

    ```mlir
    bquant_tile.roles %ring {
      bquant_tile.role "multiply" warps 8 { ^bb0(%warp: i32, %lane: i32): ... }
      bquant_tile.role "copy weights" warps 3 { ^bb0(%warp: i32, %lane: i32): ... }
    }
    ```
  }];
  let arguments = (ins Variadic<Tile_RingType>:$rings,
    OptionalAttr<ConfinedAttr<DenseI32ArrayAttr, [DenseArrayCount<2>]>>:$registers);
  let regions = (region SizedRegion<1>:$roles);
  let assemblyFormat = [{
    $rings (`registers` $registers^)? attr-dict-with-keyword $roles
  }];
  let hasRegionVerifier = 1;
}

def Tile_RoleOp : Tile_Op<"role", [
    NoTerminator, SingleBlock, HasParent<"RolesOp">,
    DeclareOpInterfaceMethods<OpAsmOpInterface, ["getAsmBlockArgumentNames"]>]> {
  let summary = "What some warps do";
  let description = [{
    The region gets the warp, counted from the role's first, and the lane. The last
    role may leave out `warps`, to take all that remain. The name is for people.
  }];
  let arguments = (ins StrAttr:$label, OptionalAttr<Tile_Count>:$warps);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = "$label (`warps` $warps^)? attr-dict-with-keyword $region";
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    ::mlir::Value getWarp() { return getRegion().getArgument(0); }
    ::mlir::Value getLane() { return getRegion().getArgument(1); }
  }];
}

def Tile_AcquireOp : Tile_NamingOp<"acquire", "stage", [Tile_InRole]> {
  let summary = "Waits until a stage is full, or with `empty` until it may be filled";
  let arguments = (ins Tile_RingType:$ring, I32:$position, UnitAttr:$empty);
  let results = (outs Tile_StageType:$stage);
  let assemblyFormat = "(`empty` $empty^)? $ring `[` $position `]` attr-dict";
  let hasVerifier = 1;
}

def Tile_ReleaseOp : Tile_Op<"release", [Tile_InRole]> {
  let summary = "Says that this thread has read a stage";
  let arguments = (ins Tile_RingType:$ring, I32:$position);
  let assemblyFormat = "$ring `[` $position `]` attr-dict";
  let hasVerifier = 1;
}

def Tile_AdvanceOp : Tile_NamingOp<"advance", "next", [Pure, Tile_InRole]> {
  let summary = "The position that is `steps` stages further";
  let arguments = (ins Tile_RingType:$ring, I32:$position,
                       DefaultValuedAttr<Tile_Offset, "1">:$steps);
  let results = (outs I32:$result);
  let assemblyFormat = "$ring `[` $position `]` (`by` $steps^)? attr-dict";
  let hasVerifier = 1;
}

def Tile_PaceOp : Tile_NamingOp<"pace", "starting", [Tile_InRole]> {
  let summary = "Waits until few enough stages are on their way";
  let description = [{
    More requests than memory can serve only queue up, and delay all that the first
    stage still waits for: the preceding kernel's end, and the activations. So with the
    stage at `position`, at most `lookahead` are in flight, and `start_lookahead` while
    the ring is `starting`. The result says whether its first stage is still unread.

    ```mlir
    %still = bquant_tile.pace %ring[%position] lookahead 3 or 1 if %starting
    ```
  }];
  let arguments = (ins Tile_RingType:$ring, I32:$position, Tile_Count:$lookahead,
                       Tile_Count:$start_lookahead, I1:$starting);
  let results = (outs I1:$result);
  let assemblyFormat = [{
    $ring `[` $position `]` `lookahead` $lookahead `or` $start_lookahead `if` $starting attr-dict
  }];
  let hasVerifier = 1;
}

//===----------------------------------------------------------------------===//
// Jobs
//===----------------------------------------------------------------------===//

def Tile_ForJobsOp : Tile_Op<"for_jobs", [
    Tile_InRole, SingleBlockImplicitTerminator<"YieldOp">,
    RangedTypesMatchWith<"results have the types of the state", "state", "results",
                         "llvm::make_range($_self.begin(), $_self.end())">,
    DeclareOpInterfaceMethods<OpAsmOpInterface, ["getAsmBlockArgumentNames"]>]> {
  let summary = "Visits this block's part of each job";
  let description = [{
    All rows of all jobs, once for each part of K, form one sequence, and each block
    takes an equal run of it. The region gets a part and the state, as in `scf.for`.

    ```mlir
    %last = bquant_tile.for_jobs state(%first : i32) {
    ^bb0(%job: !bquant_tile.job, %position: i32):
      bquant_tile.yield %position : i32
    }
    ```
  }];
  let arguments = (ins Variadic<AnySignlessInteger>:$state);
  let results = (outs Variadic<AnySignlessInteger>:$results);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    (`state` `(` $state^ `:` type($state) `)`)? attr-dict-with-keyword $region
  }];
  let hasRegionVerifier = 1;
}

def Tile_YieldOp : Tile_Op<"yield", [Pure, Terminator, HasParent<"ForJobsOp">]> {
  let summary = "Gives the state for the next job";
  let arguments = (ins Variadic<AnySignlessInteger>:$values);
  let builders = [OpBuilder<(ins), [{ build($_builder, $_state, ::mlir::ValueRange()); }]>];
  let assemblyFormat = "attr-dict ($values^ `:` type($values))?";
}

def Tile_ExtentOp : Tile_Op<"extent", [Pure, Tile_InRole,
    DeclareOpInterfaceMethods<OpAsmOpInterface, ["getAsmResultNames"]>]> {
  let summary = "The rows and chunks of a job that fall to this block";
  let arguments = (ins Tile_JobType:$job);
  let results = (outs I32:$first_row, I32:$end_row, I32:$first_chunk, I32:$end_chunk);
  let assemblyFormat = "$job attr-dict";
}

def Tile_HasMatrixOp : Tile_NamingOp<"has_matrix", "has_matrix", [Pure, Tile_InRole]> {
  let summary = "Whether a job's expert id is in range";
  let arguments = (ins Tile_JobType:$job);
  let results = (outs I1:$result);
  let assemblyFormat = "$job attr-dict";
}

def Tile_AssignmentOp : Tile_NamingOp<"assignment", "job", [Pure, Tile_InRole]> {
  let summary = "A block's part of a job, from its numbers";
  let description = [{
    `bquant-lower-jobs` leaves one for the ops that take a job. `first` says whether it
    is the block's first. A job of slots that were grouped by expert has no batch and
    first column of its own.
  }];
  let arguments = (ins I32:$index, I64:$matrix, I32:$batch, I32:$first_column,
    I32:$columns, I32:$part, I32:$first_row, I32:$end_row, I32:$first_chunk,
    I32:$end_chunk, I1:$is_first);
  let results = (outs Tile_JobType:$job);
  let assemblyFormat = [{
    $index `matrix` $matrix `batch` $batch `columns` $first_column `+` $columns
    `part` $part `rows` $first_row `to` $end_row `chunks` $first_chunk `to` $end_chunk
    `first` $is_first attr-dict
  }];
}

//===----------------------------------------------------------------------===//
// Transfers to shared memory
//===----------------------------------------------------------------------===//

def Tile_FillOp : Tile_Op<"fill", [Tile_InRole]> {
  let summary = "Copies the bytes of a tile's chunk of weights into an empty stage";
  let description = "All warps of the role take part. The stage is full when the copies end.";
  let arguments = (ins Tile_StageType:$stage, Tile_JobType:$job, I32:$row, I32:$chunk);
  let assemblyFormat = "$stage `from` $job `[` $row `,` $chunk `]` attr-dict";
  let hasVerifier = 1;
}

def Tile_StreamOp : Tile_Op<"stream", [Tile_InRole]> {
  let summary = "Copies some bytes of a chunk's packed activations into an empty stage";
  let description = "One lane runs it if the ring is `bulk`, and otherwise one warp.";
  let arguments = (ins Tile_StageType:$stage, Tile_JobType:$job, I32:$chunk,
                       I32:$offset, I32:$bytes);
  let assemblyFormat = [{
    $stage `from` $job `[` $chunk `]` `bytes` $offset `+` $bytes attr-dict
  }];
  let hasVerifier = 1;
}

def Tile_LoadConstantsOp : Tile_Op<"load_constants", [Tile_InRole]> {
  let summary = "Puts the format's codebooks and the engine's zeros into shared memory";
  let assemblyFormat = "attr-dict";
}

def Tile_LoadActivationsOp : Tile_Op<"load_activations", [Tile_InRole]> {
  let summary = "Puts all the activations that a job needs into shared memory";
  let description = "With `packing = fused` it runs the prologue, and otherwise reads `packed`.";
  let arguments = (ins Tile_JobType:$job);
  let assemblyFormat = "$job attr-dict";
}

//===----------------------------------------------------------------------===//
// Sums in registers
//===----------------------------------------------------------------------===//

def Tile_ZeroOp : Tile_NamingOp<"zero", "zero", [Pure, Tile_InRole]> {
  let summary = "The sums before a tile's first slice";
  let results = (outs Tile_SumsType:$result);
  let assemblyFormat = "attr-dict `:` qualified(type($result))";
}

def Tile_SliceOp : Tile_NamingOp<"slice", "sums", [
    Tile_InRole, AttrSizedOperandSegments, AllTypesMatch<["sums", "result"]>]> {
  let summary = "Decodes one slice of a stage, multiplies it and adds that to the sums";
  let description = [{
    Decoding and multiplying are one op, since their interleaving is the speed. The
    engine of the schedule lowers it.

    The activations are those of `load_activations` or of the workspace, or come `by` a full stage that is
    as deep as the weights'. Or they come in `pieces`, from a position of a ring on, and
    the op acquires and releases each.

    ```mlir
    %next = bquant_tile.slice %stage[%i] of %job[%row, %chunk] into %sums : !bquant_tile.sums<2>
    ```
  }];
  let arguments = (ins Tile_SumsType:$sums, Tile_StageType:$stage, I32:$index,
    Tile_JobType:$job, I32:$row, I32:$chunk, Optional<Tile_StageType>:$activations,
    Optional<Tile_RingType>:$pieces, Optional<I32>:$position);
  let results = (outs Tile_SumsType:$result);
  let assemblyFormat = [{
    $stage `[` $index `]` `of` $job `[` $row `,` $chunk `]` (`by` $activations^)?
    (`pieces` $pieces^ `[` $position `]`)? `into` $sums attr-dict `:` qualified(type($sums))
  }];
  let hasVerifier = 1;
}

def Tile_FinishOp : Tile_Op<"finish", [Tile_InRole]> {
  let summary = "Adds the sums of the lanes and warps that share rows, and runs the epilogue";
  let description = [{
    Before an `add_parts`, it writes `parts` instead. `copy` picks one of two copies of the
    memory that the sums pass through, so that no warp waits for the last tile's.
  }];
  let arguments = (ins Tile_SumsType:$sums, Tile_JobType:$job, I32:$row, Optional<I32>:$copy);
  let assemblyFormat = [{
    $sums `of` $job `[` $row `]` (`copy` $copy^)? attr-dict `:` qualified(type($sums))
  }];
}

def Tile_FinishMissingOp : Tile_Op<"finish_missing", [Tile_InRole]> {
  let summary = "Runs the epilogue on zeros, for a job that has no matrix";
  let arguments = (ins Tile_JobType:$job);
  let assemblyFormat = "$job attr-dict";
}

//===----------------------------------------------------------------------===//
// Sums in the engine's own memory
//===----------------------------------------------------------------------===//

def Tile_AccumulatorsOp : Tile_NamingOp<"accumulators", "accumulators", [Tile_InRole]> {
  let summary = "The address of an asynchronous engine's memory for sums";
  let description = [{
    Such an engine keeps the sums of a tile in a stage of its own memory. One role
    issues the products, and another drains the tile before. Both wait here, and one
    of them says `allocate`.
  }];
  let arguments = (ins UnitAttr:$allocate);
  let results = (outs I32:$result);
  let assemblyFormat = "(`allocate` $allocate^)? attr-dict";
}

def Tile_FreeOp : Tile_Op<"free", [Tile_InRole]> {
  let summary = "Gives that memory back, once all warps of the role are here";
  let arguments = (ins I32:$accumulators);
  let assemblyFormat = "$accumulators attr-dict";
}

def Tile_IssueOp : Tile_Op<"issue", [Tile_InRole]> {
  let summary = "Starts to multiply all slices of a stage";
  let description = [{
    It acquires the same position in the ring of activations. The engine releases both
    stages when it has read them.
  }];
  let arguments = (ins Tile_StageType:$stage, Tile_JobType:$job, I32:$chunk,
    Tile_RingType:$activations, I32:$accumulators, Tile_StageType:$sums);
  let assemblyFormat = [{
    $stage `of` $job `[` $chunk `]` `by` $activations `into` $accumulators `[` $sums `]` attr-dict
  }];
  let hasVerifier = 1;
}

def Tile_CommitOp : Tile_Op<"commit", [Tile_InRole]> {
  let summary = "Makes a stage of sums full when the products issued so far end";
  let arguments = (ins Tile_StageType:$sums);
  let assemblyFormat = "$sums attr-dict";
  let hasVerifier = 1;
}

def Tile_DrainOp : Tile_Op<"drain", [Tile_InRole]> {
  let summary = "As `finish`, from a full stage of sums";
  let arguments = (ins I32:$accumulators, Tile_StageType:$sums, Tile_JobType:$job, I32:$row);
  let assemblyFormat = "$accumulators `[` $sums `]` `of` $job `[` $row `]` attr-dict";
  let hasVerifier = 1;
}

#endif // BQUANT_TILE_TD

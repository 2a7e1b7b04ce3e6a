module attributes {bquant.target = "sm_90", gpu.container_module} {
  gpu.module @layer__gpu {
    llvm.mlir.global external @shared_memory() {addr_space = 3 : i32, alignment = 1024 : i64} : !llvm.array<0 x i8>
    llvm.func @layer__product(%arg0: i64, %arg1: i64, %arg2: i64, %arg3: !llvm.ptr<1>, %arg4: !llvm.ptr<1>, %arg5: !llvm.ptr<1>, %arg6: !llvm.ptr<1>) attributes {convergent, gpu.kernel, nvvm.kernel, nvvm.maxntid = array<i32: 64, 1, 1>, nvvm.minctasm = 1 : i32} {
      %0 = llvm.mlir.constant(4 : i64) : i64
      %1 = llvm.mlir.constant(128 : i64) : i64
      %2 = llvm.mlir.constant(136 : i64) : i64
      %3 = llvm.mlir.constant(512 : i64) : i64
      %4 = llvm.mlir.constant(32 : i64) : i64
      %5 = llvm.mlir.addressof @shared_memory : !llvm.ptr<3>
      %6 = nvvm.read.ptx.sreg.tid.x : i32
      %7 = llvm.sext %6 : i32 to i64
      %8 = llvm.trunc %7 : i64 to i32
      %9 = llvm.mlir.constant(32 : i32) : i32
      %10 = llvm.udiv %8, %9 : i32
      %11 = llvm.mlir.constant(0 : i32) : i32
      %12 = llvm.mlir.constant(1 : i32) : i32
      %13 = llvm.mlir.constant(-1 : i32) : i32
      %14 = llvm.mlir.constant(32 : i32) : i32
      %15 = llvm.sub %14, %9 : i32
      %16 = llvm.lshr %13, %15 : i32
      %17 = llvm.sub %9, %12 : i32
      %18 = nvvm.shfl.sync  idx %16, %10, %11, %17 : i32 -> i32
      %19 = llvm.urem %8, %9 : i32
      %20 = nvvm.elect.sync -> i1
      llvm.cond_br %20, ^bb1, ^bb6
    ^bb1:  // pred: ^bb0
      %21 = llvm.mlir.constant(4 : i32) : i32
      %22 = llvm.icmp "slt" %18, %21 : i32
      llvm.cond_br %22, ^bb2, ^bb3
    ^bb2:  // pred: ^bb1
      %23 = llvm.mlir.constant(8 : i32) : i32
      %24 = llvm.mul %18, %23 : i32
      %25 = llvm.mlir.constant(2 : i32) : i32
      %26 = llvm.urem %18, %25 : i32
      %27 = llvm.icmp "eq" %26, %11 : i32
      %28 = llvm.mlir.constant(1 : i32) : i32
      %29 = llvm.select %27, %28, %9 : i1, i32
      %30 = llvm.sext %24 : i32 to i64
      %31 = llvm.getelementptr %5[%30] : (!llvm.ptr<3>, i64) -> !llvm.ptr<3>, i8
      nvvm.mbarrier.init %31, %29 : !llvm.ptr<3>, i32
      llvm.br ^bb3
    ^bb3:  // 2 preds: ^bb1, ^bb2
      %32 = llvm.mlir.constant(2 : i32) : i32
      %33 = llvm.add %18, %32 : i32
      %34 = llvm.icmp "slt" %33, %21 : i32
      llvm.cond_br %34, ^bb4, ^bb5
    ^bb4:  // pred: ^bb3
      %35 = llvm.mlir.constant(8 : i32) : i32
      %36 = llvm.mul %33, %35 : i32
      %37 = llvm.urem %33, %32 : i32
      %38 = llvm.icmp "eq" %37, %11 : i32
      %39 = llvm.mlir.constant(1 : i32) : i32
      %40 = llvm.select %38, %39, %9 : i1, i32
      %41 = llvm.sext %36 : i32 to i64
      %42 = llvm.getelementptr %5[%41] : (!llvm.ptr<3>, i64) -> !llvm.ptr<3>, i8
      nvvm.mbarrier.init %42, %40 : !llvm.ptr<3>, i32
      llvm.br ^bb5
    ^bb5:  // 2 preds: ^bb3, ^bb4
      %43 = llvm.mlir.constant(1 : i32) : i32
      llvm.br ^bb6
    ^bb6:  // 2 preds: ^bb0, ^bb5
      nvvm.fence.proxy {kind = #nvvm.proxy_kind<async.shared>, space = #nvvm.shared_space<cta>}
      nvvm.barrier0
      %44 = llvm.mlir.constant(1 : i32) : i32
      %45 = llvm.icmp "sge" %18, %44 : i32
      llvm.cond_br %45, ^bb7, ^bb59
    ^bb7:  // pred: ^bb6
      %46 = llvm.sub %18, %44 : i32
      %47 = llvm.icmp "slt" %46, %44 : i32
      llvm.cond_br %47, ^bb8, ^bb58
    ^bb8:  // pred: ^bb7
      %48 = llvm.mlir.constant(true) : i1
      %49 = nvvm.read.ptx.sreg.ctaid.x : i32
      %50 = llvm.sext %49 : i32 to i64
      %51 = llvm.trunc %50 : i64 to i32
      %52 = llvm.trunc %arg1 : i64 to i32
      %53 = llvm.sext %51 : i32 to i64
      %54 = llvm.mul %arg0, %53 : i64
      %55 = llvm.intr.smin(%51, %52) : (i32, i32) -> i32
      %56 = llvm.sext %55 : i32 to i64
      %57 = llvm.add %54, %56 : i64
      %58 = llvm.icmp "slt" %51, %52 : i32
      %59 = llvm.select %58, %44, %11 : i1, i32
      %60 = llvm.sext %59 : i32 to i64
      %61 = llvm.add %arg0, %60 : i64
      %62 = llvm.add %57, %61 : i64
      %63 = llvm.udiv %57, %4 : i64
      %64 = llvm.trunc %63 : i64 to i32
      %65 = llvm.mlir.constant(0 : i64) : i64
      %66 = llvm.icmp "sgt" %61, %65 : i64
      %67 = llvm.mlir.constant(1 : i64) : i64
      %68 = llvm.sub %62, %67 : i64
      %69 = llvm.udiv %68, %4 : i64
      %70 = llvm.trunc %69 : i64 to i32
      %71 = llvm.add %70, %44 : i32
      %72 = llvm.select %66, %71, %11 : i1, i32
      llvm.br ^bb9(%64, %11, %48 : i32, i32, i1)
    ^bb9(%73: i32, %74: i32, %75: i1):  // 2 preds: ^bb8, ^bb56
      %76 = llvm.icmp "slt" %73, %72 : i32
      llvm.cond_br %76, ^bb10, ^bb57
    ^bb10:  // pred: ^bb9
      %77 = llvm.sext %73 : i32 to i64
      %78 = llvm.mul %77, %4 : i64
      %79 = llvm.sub %57, %78 : i64
      %80 = llvm.intr.smax(%79, %65) : (i64, i64) -> i64
      %81 = llvm.sub %62, %78 : i64
      %82 = llvm.intr.smin(%81, %4) : (i64, i64) -> i64
      %83 = llvm.intr.smin(%82, %4) : (i64, i64) -> i64
      %84 = llvm.trunc %80 : i64 to i32
      %85 = llvm.trunc %83 : i64 to i32
      %86 = llvm.mlir.constant(8 : i32) : i32
      llvm.br ^bb11(%84, %74, %75 : i32, i32, i1)
    ^bb11(%87: i32, %88: i32, %89: i1):  // 2 preds: ^bb10, ^bb55
      %90 = llvm.icmp "slt" %87, %85 : i32
      llvm.cond_br %90, ^bb12, ^bb56
    ^bb12:  // pred: ^bb11
      %91 = llvm.mlir.constant(2 : i32) : i32
      %92 = llvm.urem %88, %91 : i32
      %93 = llvm.mlir.constant(16 : i32) : i32
      %94 = llvm.mul %92, %93 : i32
      %95 = llvm.icmp "slt" %88, %91 : i32
      %96 = llvm.select %95, %44, %11 : i1, i32
      %97 = llvm.sext %94 : i32 to i64
      %98 = llvm.mlir.constant(8 : index) : i64
      %99 = llvm.add %97, %98 : i64
      %100 = llvm.getelementptr %5[%97] : (!llvm.ptr<3>, i64) -> !llvm.ptr<3>, i8
      %101 = llvm.getelementptr %100[%98] : (!llvm.ptr<3>, i64) -> !llvm.ptr<3>, i8
      llvm.br ^bb13
    ^bb13:  // 2 preds: ^bb12, ^bb13
      %102 = nvvm.mbarrier.try_wait %101, %96 : !llvm.ptr<3>, i32 -> i1
      %103 = llvm.xor %102, %48 : i1
      llvm.cond_br %103, ^bb13, ^bb14
    ^bb14:  // pred: ^bb13
      %104 = llvm.mlir.constant(1408 : i32) : i32
      %105 = llvm.mul %92, %104 : i32
      %106 = nvvm.elect.sync -> i1
      llvm.cond_br %106, ^bb15, ^bb55
    ^bb15:  // pred: ^bb14
      %107 = llvm.sub %85, %87 : i32
      %108 = llvm.intr.smin(%107, %86) : (i32, i32) -> i32
      %109 = llvm.mul %46, %86 : i32
      llvm.br ^bb16(%109, %11 : i32, i32)
    ^bb16(%110: i32, %111: i32):  // 2 preds: ^bb15, ^bb53
      %112 = llvm.icmp "slt" %110, %108 : i32
      llvm.cond_br %112, ^bb17, ^bb54
    ^bb17:  // pred: ^bb16
      %113 = llvm.add %87, %110 : i32
      %114 = llvm.sext %113 : i32 to i64
      %115 = llvm.mul %114, %2 : i64
      %116 = llvm.mlir.constant(7 : i32) : i32
      %117 = llvm.add %113, %116 : i32
      %118 = llvm.icmp "slt" %117, %85 : i32
      llvm.cond_br %118, ^bb18, ^bb19
    ^bb18:  // pred: ^bb17
      %119 = llvm.mlir.constant(176 : i32) : i32
      %120 = llvm.mul %110, %119 : i32
      %121 = llvm.add %105, %120 : i32
      %122 = llvm.trunc %115 : i64 to i32
      %123 = llvm.urem %122, %93 : i32
      %124 = llvm.sext %123 : i32 to i64
      %125 = llvm.sub %115, %124 : i64
      %126 = llvm.mlir.constant(136 : i32) : i32
      %127 = llvm.add %123, %126 : i32
      %128 = llvm.mlir.constant(15 : i32) : i32
      %129 = llvm.add %127, %128 : i32
      %130 = llvm.mlir.constant(-16 : i32) : i32
      %131 = llvm.and %129, %130 : i32
      %132 = llvm.mlir.constant(1364590687093260288 : i64) : i64
      %133 = llvm.sext %121 : i32 to i64
      %134 = llvm.mlir.constant(512 : index) : i64
      %135 = llvm.add %133, %134 : i64
      %136 = llvm.getelementptr %5[%133] : (!llvm.ptr<3>, i64) -> !llvm.ptr<3>, i8
      %137 = llvm.getelementptr %136[%134] : (!llvm.ptr<3>, i64) -> !llvm.ptr<3>, i8
      %138 = llvm.ptrtoint %137 : !llvm.ptr<3> to i32
      %139 = llvm.inttoptr %138 : i32 to !llvm.ptr<7>
      %140 = llvm.getelementptr %arg3[%125] : (!llvm.ptr<1>, i64) -> !llvm.ptr<1>, i8
      %141 = llvm.getelementptr %5[%97] : (!llvm.ptr<3>, i64) -> !llvm.ptr<3>, i8
      nvvm.cp.async.bulk.shared.cluster.global %139, %140, %141, %131 l2_cache_hint = %132 : !llvm.ptr<7>, <1>
      %142 = llvm.add %111, %131 : i32
      %143 = llvm.add %115, %2 : i64
      %144 = llvm.trunc %143 : i64 to i32
      %145 = llvm.urem %144, %93 : i32
      %146 = llvm.sext %145 : i32 to i64
      %147 = llvm.sub %143, %146 : i64
      %148 = llvm.add %145, %126 : i32
      %149 = llvm.add %148, %128 : i32
      %150 = llvm.and %149, %130 : i32
      %151 = llvm.mlir.constant(688 : index) : i64
      %152 = llvm.add %133, %151 : i64
      %153 = llvm.getelementptr %5[%133] : (!llvm.ptr<3>, i64) -> !llvm.ptr<3>, i8
      %154 = llvm.getelementptr %153[%151] : (!llvm.ptr<3>, i64) -> !llvm.ptr<3>, i8
      %155 = llvm.ptrtoint %154 : !llvm.ptr<3> to i32
      %156 = llvm.inttoptr %155 : i32 to !llvm.ptr<7>
      %157 = llvm.getelementptr %arg3[%147] : (!llvm.ptr<1>, i64) -> !llvm.ptr<1>, i8
      nvvm.cp.async.bulk.shared.cluster.global %156, %157, %141, %150 l2_cache_hint = %132 : !llvm.ptr<7>, <1>
      %158 = llvm.add %142, %150 : i32
      %159 = llvm.mlir.constant(272 : i64) : i64
      %160 = llvm.add %115, %159 : i64
      %161 = llvm.trunc %160 : i64 to i32
      %162 = llvm.urem %161, %93 : i32
      %163 = llvm.sext %162 : i32 to i64
      %164 = llvm.sub %160, %163 : i64
      %165 = llvm.add %162, %126 : i32
      %166 = llvm.add %165, %128 : i32
      %167 = llvm.and %166, %130 : i32
      %168 = llvm.mlir.constant(864 : index) : i64
      %169 = llvm.add %133, %168 : i64
      %170 = llvm.getelementptr %5[%133] : (!llvm.ptr<3>, i64) -> !llvm.ptr<3>, i8
      %171 = llvm.getelementptr %170[%168] : (!llvm.ptr<3>, i64) -> !llvm.ptr<3>, i8
      %172 = llvm.ptrtoint %171 : !llvm.ptr<3> to i32
      %173 = llvm.inttoptr %172 : i32 to !llvm.ptr<7>
      %174 = llvm.getelementptr %arg3[%164] : (!llvm.ptr<1>, i64) -> !llvm.ptr<1>, i8
      nvvm.cp.async.bulk.shared.cluster.global %173, %174, %141, %167 l2_cache_hint = %132 : !llvm.ptr<7>, <1>
      %175 = llvm.add %158, %167 : i32
      %176 = llvm.mlir.constant(408 : i64) : i64
      %177 = llvm.add %115, %176 : i64
      %178 = llvm.trunc %177 : i64 to i32
      %179 = llvm.urem %178, %93 : i32
      %180 = llvm.sext %179 : i32 to i64
      %181 = llvm.sub %177, %180 : i64
      %182 = llvm.add %179, %126 : i32
      %183 = llvm.add %182, %128 : i32
      %184 = llvm.and %183, %130 : i32
      %185 = llvm.mlir.constant(1040 : index) : i64
      %186 = llvm.add %133, %185 : i64
      %187 = llvm.getelementptr %5[%133] : (!llvm.ptr<3>, i64) -> !llvm.ptr<3>, i8
      %188 = llvm.getelementptr %187[%185] : (!llvm.ptr<3>, i64) -> !llvm.ptr<3>, i8
      %189 = llvm.ptrtoint %188 : !llvm.ptr<3> to i32
      %190 = llvm.inttoptr %189 : i32 to !llvm.ptr<7>
      %191 = llvm.getelementptr %arg3[%181] : (!llvm.ptr<1>, i64) -> !llvm.ptr<1>, i8
      nvvm.cp.async.bulk.shared.cluster.global %190, %191, %141, %184 l2_cache_hint = %132 : !llvm.ptr<7>, <1>
      %192 = llvm.add %175, %184 : i32
      %193 = llvm.mlir.constant(544 : i64) : i64
      %194 = llvm.add %115, %193 : i64
      %195 = llvm.trunc %194 : i64 to i32
      %196 = llvm.urem %195, %93 : i32
      %197 = llvm.sext %196 : i32 to i64
      %198 = llvm.sub %194, %197 : i64
      %199 = llvm.add %196, %126 : i32
      %200 = llvm.add %199, %128 : i32
      %201 = llvm.and %200, %130 : i32
      %202 = llvm.mlir.constant(1216 : index) : i64
      %203 = llvm.add %133, %202 : i64
      %204 = llvm.getelementptr %5[%133] : (!llvm.ptr<3>, i64) -> !llvm.ptr<3>, i8
      %205 = llvm.getelementptr %204[%202] : (!llvm.ptr<3>, i64) -> !llvm.ptr<3>, i8
      %206 = llvm.ptrtoint %205 : !llvm.ptr<3> to i32
      %207 = llvm.inttoptr %206 : i32 to !llvm.ptr<7>
      %208 = llvm.getelementptr %arg3[%198] : (!llvm.ptr<1>, i64) -> !llvm.ptr<1>, i8
      nvvm.cp.async.bulk.shared.cluster.global %207, %208, %141, %201 l2_cache_hint = %132 : !llvm.ptr<7>, <1>
      %209 = llvm.add %192, %201 : i32
      %210 = llvm.mlir.constant(680 : i64) : i64
      %211 = llvm.add %115, %210 : i64
      %212 = llvm.trunc %211 : i64 to i32
      %213 = llvm.urem %212, %93 : i32
      %214 = llvm.sext %213 : i32 to i64
      %215 = llvm.sub %211, %214 : i64
      %216 = llvm.add %213, %126 : i32
      %217 = llvm.add %216, %128 : i32
      %218 = llvm.and %217, %130 : i32
      %219 = llvm.mlir.constant(1392 : index) : i64
      %220 = llvm.add %133, %219 : i64
      %221 = llvm.getelementptr %5[%133] : (!llvm.ptr<3>, i64) -> !llvm.ptr<3>, i8
      %222 = llvm.getelementptr %221[%219] : (!llvm.ptr<3>, i64) -> !llvm.ptr<3>, i8
      %223 = llvm.ptrtoint %222 : !llvm.ptr<3> to i32
      %224 = llvm.inttoptr %223 : i32 to !llvm.ptr<7>
      %225 = llvm.getelementptr %arg3[%215] : (!llvm.ptr<1>, i64) -> !llvm.ptr<1>, i8
      nvvm.cp.async.bulk.shared.cluster.global %224, %225, %141, %218 l2_cache_hint = %132 : !llvm.ptr<7>, <1>
      %226 = llvm.add %209, %218 : i32
      %227 = llvm.mlir.constant(816 : i64) : i64
      %228 = llvm.add %115, %227 : i64
      %229 = llvm.trunc %228 : i64 to i32
      %230 = llvm.urem %229, %93 : i32
      %231 = llvm.sext %230 : i32 to i64
      %232 = llvm.sub %228, %231 : i64
      %233 = llvm.add %230, %126 : i32
      %234 = llvm.add %233, %128 : i32
      %235 = llvm.and %234, %130 : i32
      %236 = llvm.mlir.constant(1568 : index) : i64
      %237 = llvm.add %133, %236 : i64
      %238 = llvm.getelementptr %5[%133] : (!llvm.ptr<3>, i64) -> !llvm.ptr<3>, i8
      %239 = llvm.getelementptr %238[%236] : (!llvm.ptr<3>, i64) -> !llvm.ptr<3>, i8
      %240 = llvm.ptrtoint %239 : !llvm.ptr<3> to i32
      %241 = llvm.inttoptr %240 : i32 to !llvm.ptr<7>
      %242 = llvm.getelementptr %arg3[%232] : (!llvm.ptr<1>, i64) -> !llvm.ptr<1>, i8
      nvvm.cp.async.bulk.shared.cluster.global %241, %242, %141, %235 l2_cache_hint = %132 : !llvm.ptr<7>, <1>
      %243 = llvm.add %226, %235 : i32
      %244 = llvm.mlir.constant(952 : i64) : i64
      %245 = llvm.add %115, %244 : i64
      %246 = llvm.trunc %245 : i64 to i32
      %247 = llvm.urem %246, %93 : i32
      %248 = llvm.sext %247 : i32 to i64
      %249 = llvm.sub %245, %248 : i64
      %250 = llvm.add %247, %126 : i32
      %251 = llvm.add %250, %128 : i32
      %252 = llvm.and %251, %130 : i32
      %253 = llvm.mlir.constant(1744 : index) : i64
      %254 = llvm.add %133, %253 : i64
      %255 = llvm.getelementptr %5[%133] : (!llvm.ptr<3>, i64) -> !llvm.ptr<3>, i8
      %256 = llvm.getelementptr %255[%253] : (!llvm.ptr<3>, i64) -> !llvm.ptr<3>, i8
      %257 = llvm.ptrtoint %256 : !llvm.ptr<3> to i32
      %258 = llvm.inttoptr %257 : i32 to !llvm.ptr<7>
      %259 = llvm.getelementptr %arg3[%249] : (!llvm.ptr<1>, i64) -> !llvm.ptr<1>, i8
      nvvm.cp.async.bulk.shared.cluster.global %258, %259, %141, %252 l2_cache_hint = %132 : !llvm.ptr<7>, <1>
      %260 = llvm.add %243, %252 : i32
      llvm.br ^bb52(%260 : i32)
    ^bb19:  // pred: ^bb17
      %261 = llvm.icmp "slt" %113, %85 : i32
      llvm.cond_br %261, ^bb20, ^bb21
    ^bb20:  // pred: ^bb19
      %262 = llvm.mlir.constant(176 : i32) : i32
      %263 = llvm.mul %110, %262 : i32
      %264 = llvm.add %105, %263 : i32
      %265 = llvm.trunc %115 : i64 to i32
      %266 = llvm.urem %265, %93 : i32
      %267 = llvm.sext %266 : i32 to i64
      %268 = llvm.sub %115, %267 : i64
      %269 = llvm.mlir.constant(136 : i32) : i32
      %270 = llvm.add %266, %269 : i32
      %271 = llvm.mlir.constant(15 : i32) : i32
      %272 = llvm.add %270, %271 : i32
      %273 = llvm.mlir.constant(-16 : i32) : i32
      %274 = llvm.and %272, %273 : i32
      %275 = llvm.mlir.constant(1364590687093260288 : i64) : i64
      %276 = llvm.sext %264 : i32 to i64
      %277 = llvm.mlir.constant(512 : index) : i64
      %278 = llvm.add %276, %277 : i64
      %279 = llvm.getelementptr %5[%276] : (!llvm.ptr<3>, i64) -> !llvm.ptr<3>, i8
      %280 = llvm.getelementptr %279[%277] : (!llvm.ptr<3>, i64) -> !llvm.ptr<3>, i8
      %281 = llvm.ptrtoint %280 : !llvm.ptr<3> to i32
      %282 = llvm.inttoptr %281 : i32 to !llvm.ptr<7>
      %283 = llvm.getelementptr %arg3[%268] : (!llvm.ptr<1>, i64) -> !llvm.ptr<1>, i8
      %284 = llvm.getelementptr %5[%97] : (!llvm.ptr<3>, i64) -> !llvm.ptr<3>, i8
      nvvm.cp.async.bulk.shared.cluster.global %282, %283, %284, %274 l2_cache_hint = %275 : !llvm.ptr<7>, <1>
      %285 = llvm.add %111, %274 : i32
      llvm.br ^bb22(%285 : i32)
    ^bb21:  // pred: ^bb19
      llvm.br ^bb22(%111 : i32)
    ^bb22(%286: i32):  // 2 preds: ^bb20, ^bb21
      llvm.br ^bb23
    ^bb23:  // pred: ^bb22
      %287 = llvm.add %113, %44 : i32
      %288 = llvm.icmp "slt" %287, %85 : i32
      llvm.cond_br %288, ^bb24, ^bb25
    ^bb24:  // pred: ^bb23
      %289 = llvm.add %115, %2 : i64
      %290 = llvm.mlir.constant(176 : i32) : i32
      %291 = llvm.mul %110, %290 : i32
      %292 = llvm.add %105, %291 : i32
      %293 = llvm.trunc %289 : i64 to i32
      %294 = llvm.urem %293, %93 : i32
      %295 = llvm.sext %294 : i32 to i64
      %296 = llvm.sub %289, %295 : i64
      %297 = llvm.mlir.constant(136 : i32) : i32
      %298 = llvm.add %294, %297 : i32
      %299 = llvm.mlir.constant(15 : i32) : i32
      %300 = llvm.add %298, %299 : i32
      %301 = llvm.mlir.constant(-16 : i32) : i32
      %302 = llvm.and %300, %301 : i32
      %303 = llvm.mlir.constant(1364590687093260288 : i64) : i64
      %304 = llvm.sext %292 : i32 to i64
      %305 = llvm.mlir.constant(688 : index) : i64
      %306 = llvm.add %304, %305 : i64
      %307 = llvm.getelementptr %5[%304] : (!llvm.ptr<3>, i64) -> !llvm.ptr<3>, i8
      %308 = llvm.getelementptr %307[%305] : (!llvm.ptr<3>, i64) -> !llvm.ptr<3>, i8
      %309 = llvm.ptrtoint %308 : !llvm.ptr<3> to i32
      %310 = llvm.inttoptr %309 : i32 to !llvm.ptr<7>
      %311 = llvm.getelementptr %arg3[%296] : (!llvm.ptr<1>, i64) -> !llvm.ptr<1>, i8
      %312 = llvm.getelementptr %5[%97] : (!llvm.ptr<3>, i64) -> !llvm.ptr<3>, i8
      nvvm.cp.async.bulk.shared.cluster.global %310, %311, %312, %302 l2_cache_hint = %303 : !llvm.ptr<7>, <1>
      %313 = llvm.add %286, %302 : i32
      llvm.br ^bb26(%313 : i32)
    ^bb25:  // pred: ^bb23
      llvm.br ^bb26(%286 : i32)
    ^bb26(%314: i32):  // 2 preds: ^bb24, ^bb25
      llvm.br ^bb27
    ^bb27:  // pred: ^bb26
      %315 = llvm.add %113, %91 : i32
      %316 = llvm.icmp "slt" %315, %85 : i32
      llvm.cond_br %316, ^bb28, ^bb29
    ^bb28:  // pred: ^bb27
      %317 = llvm.mlir.constant(272 : i64) : i64
      %318 = llvm.add %115, %317 : i64
      %319 = llvm.mlir.constant(176 : i32) : i32
      %320 = llvm.mul %110, %319 : i32
      %321 = llvm.add %105, %320 : i32
      %322 = llvm.trunc %318 : i64 to i32
      %323 = llvm.urem %322, %93 : i32
      %324 = llvm.sext %323 : i32 to i64
      %325 = llvm.sub %318, %324 : i64
      %326 = llvm.mlir.constant(136 : i32) : i32
      %327 = llvm.add %323, %326 : i32
      %328 = llvm.mlir.constant(15 : i32) : i32
      %329 = llvm.add %327, %328 : i32
      %330 = llvm.mlir.constant(-16 : i32) : i32
      %331 = llvm.and %329, %330 : i32
      %332 = llvm.mlir.constant(1364590687093260288 : i64) : i64
      %333 = llvm.sext %321 : i32 to i64
      %334 = llvm.mlir.constant(864 : index) : i64
      %335 = llvm.add %333, %334 : i64
      %336 = llvm.getelementptr %5[%333] : (!llvm.ptr<3>, i64) -> !llvm.ptr<3>, i8
      %337 = llvm.getelementptr %336[%334] : (!llvm.ptr<3>, i64) -> !llvm.ptr<3>, i8
      %338 = llvm.ptrtoint %337 : !llvm.ptr<3> to i32
      %339 = llvm.inttoptr %338 : i32 to !llvm.ptr<7>
      %340 = llvm.getelementptr %arg3[%325] : (!llvm.ptr<1>, i64) -> !llvm.ptr<1>, i8
      %341 = llvm.getelementptr %5[%97] : (!llvm.ptr<3>, i64) -> !llvm.ptr<3>, i8
      nvvm.cp.async.bulk.shared.cluster.global %339, %340, %341, %331 l2_cache_hint = %332 : !llvm.ptr<7>, <1>
      %342 = llvm.add %314, %331 : i32
      llvm.br ^bb30(%342 : i32)
    ^bb29:  // pred: ^bb27
      llvm.br ^bb30(%314 : i32)
    ^bb30(%343: i32):  // 2 preds: ^bb28, ^bb29
      llvm.br ^bb31
    ^bb31:  // pred: ^bb30
      %344 = llvm.mlir.constant(3 : i32) : i32
      %345 = llvm.add %113, %344 : i32
      %346 = llvm.icmp "slt" %345, %85 : i32
      llvm.cond_br %346, ^bb32, ^bb33
    ^bb32:  // pred: ^bb31
      %347 = llvm.mlir.constant(408 : i64) : i64
      %348 = llvm.add %115, %347 : i64
      %349 = llvm.mlir.constant(176 : i32) : i32
      %350 = llvm.mul %110, %349 : i32
      %351 = llvm.add %105, %350 : i32
      %352 = llvm.trunc %348 : i64 to i32
      %353 = llvm.urem %352, %93 : i32
      %354 = llvm.sext %353 : i32 to i64
      %355 = llvm.sub %348, %354 : i64
      %356 = llvm.mlir.constant(136 : i32) : i32
      %357 = llvm.add %353, %356 : i32
      %358 = llvm.mlir.constant(15 : i32) : i32
      %359 = llvm.add %357, %358 : i32
      %360 = llvm.mlir.constant(-16 : i32) : i32
      %361 = llvm.and %359, %360 : i32
      %362 = llvm.mlir.constant(1364590687093260288 : i64) : i64
      %363 = llvm.sext %351 : i32 to i64
      %364 = llvm.mlir.constant(1040 : index) : i64
      %365 = llvm.add %363, %364 : i64
      %366 = llvm.getelementptr %5[%363] : (!llvm.ptr<3>, i64) -> !llvm.ptr<3>, i8
      %367 = llvm.getelementptr %366[%364] : (!llvm.ptr<3>, i64) -> !llvm.ptr<3>, i8
      %368 = llvm.ptrtoint %367 : !llvm.ptr<3> to i32
      %369 = llvm.inttoptr %368 : i32 to !llvm.ptr<7>
      %370 = llvm.getelementptr %arg3[%355] : (!llvm.ptr<1>, i64) -> !llvm.ptr<1>, i8
      %371 = llvm.getelementptr %5[%97] : (!llvm.ptr<3>, i64) -> !llvm.ptr<3>, i8
      nvvm.cp.async.bulk.shared.cluster.global %369, %370, %371, %361 l2_cache_hint = %362 : !llvm.ptr<7>, <1>
      %372 = llvm.add %343, %361 : i32
      llvm.br ^bb34(%372 : i32)
    ^bb33:  // pred: ^bb31
      llvm.br ^bb34(%343 : i32)
    ^bb34(%373: i32):  // 2 preds: ^bb32, ^bb33
      llvm.br ^bb35
    ^bb35:  // pred: ^bb34
      %374 = llvm.mlir.constant(4 : i32) : i32
      %375 = llvm.add %113, %374 : i32
      %376 = llvm.icmp "slt" %375, %85 : i32
      llvm.cond_br %376, ^bb36, ^bb37
    ^bb36:  // pred: ^bb35
      %377 = llvm.mlir.constant(544 : i64) : i64
      %378 = llvm.add %115, %377 : i64
      %379 = llvm.mlir.constant(176 : i32) : i32
      %380 = llvm.mul %110, %379 : i32
      %381 = llvm.add %105, %380 : i32
      %382 = llvm.trunc %378 : i64 to i32
      %383 = llvm.urem %382, %93 : i32
      %384 = llvm.sext %383 : i32 to i64
      %385 = llvm.sub %378, %384 : i64
      %386 = llvm.mlir.constant(136 : i32) : i32
      %387 = llvm.add %383, %386 : i32
      %388 = llvm.mlir.constant(15 : i32) : i32
      %389 = llvm.add %387, %388 : i32
      %390 = llvm.mlir.constant(-16 : i32) : i32
      %391 = llvm.and %389, %390 : i32
      %392 = llvm.mlir.constant(1364590687093260288 : i64) : i64
      %393 = llvm.sext %381 : i32 to i64
      %394 = llvm.mlir.constant(1216 : index) : i64
      %395 = llvm.add %393, %394 : i64
      %396 = llvm.getelementptr %5[%393] : (!llvm.ptr<3>, i64) -> !llvm.ptr<3>, i8
      %397 = llvm.getelementptr %396[%394] : (!llvm.ptr<3>, i64) -> !llvm.ptr<3>, i8
      %398 = llvm.ptrtoint %397 : !llvm.ptr<3> to i32
      %399 = llvm.inttoptr %398 : i32 to !llvm.ptr<7>
      %400 = llvm.getelementptr %arg3[%385] : (!llvm.ptr<1>, i64) -> !llvm.ptr<1>, i8
      %401 = llvm.getelementptr %5[%97] : (!llvm.ptr<3>, i64) -> !llvm.ptr<3>, i8
      nvvm.cp.async.bulk.shared.cluster.global %399, %400, %401, %391 l2_cache_hint = %392 : !llvm.ptr<7>, <1>
      %402 = llvm.add %373, %391 : i32
      llvm.br ^bb38(%402 : i32)
    ^bb37:  // pred: ^bb35
      llvm.br ^bb38(%373 : i32)
    ^bb38(%403: i32):  // 2 preds: ^bb36, ^bb37
      llvm.br ^bb39
    ^bb39:  // pred: ^bb38
      %404 = llvm.mlir.constant(5 : i32) : i32
      %405 = llvm.add %113, %404 : i32
      %406 = llvm.icmp "slt" %405, %85 : i32
      llvm.cond_br %406, ^bb40, ^bb41
    ^bb40:  // pred: ^bb39
      %407 = llvm.mlir.constant(680 : i64) : i64
      %408 = llvm.add %115, %407 : i64
      %409 = llvm.mlir.constant(176 : i32) : i32
      %410 = llvm.mul %110, %409 : i32
      %411 = llvm.add %105, %410 : i32
      %412 = llvm.trunc %408 : i64 to i32
      %413 = llvm.urem %412, %93 : i32
      %414 = llvm.sext %413 : i32 to i64
      %415 = llvm.sub %408, %414 : i64
      %416 = llvm.mlir.constant(136 : i32) : i32
      %417 = llvm.add %413, %416 : i32
      %418 = llvm.mlir.constant(15 : i32) : i32
      %419 = llvm.add %417, %418 : i32
      %420 = llvm.mlir.constant(-16 : i32) : i32
      %421 = llvm.and %419, %420 : i32
      %422 = llvm.mlir.constant(1364590687093260288 : i64) : i64
      %423 = llvm.sext %411 : i32 to i64
      %424 = llvm.mlir.constant(1392 : index) : i64
      %425 = llvm.add %423, %424 : i64
      %426 = llvm.getelementptr %5[%423] : (!llvm.ptr<3>, i64) -> !llvm.ptr<3>, i8
      %427 = llvm.getelementptr %426[%424] : (!llvm.ptr<3>, i64) -> !llvm.ptr<3>, i8
      %428 = llvm.ptrtoint %427 : !llvm.ptr<3> to i32
      %429 = llvm.inttoptr %428 : i32 to !llvm.ptr<7>
      %430 = llvm.getelementptr %arg3[%415] : (!llvm.ptr<1>, i64) -> !llvm.ptr<1>, i8
      %431 = llvm.getelementptr %5[%97] : (!llvm.ptr<3>, i64) -> !llvm.ptr<3>, i8
      nvvm.cp.async.bulk.shared.cluster.global %429, %430, %431, %421 l2_cache_hint = %422 : !llvm.ptr<7>, <1>
      %432 = llvm.add %403, %421 : i32
      llvm.br ^bb42(%432 : i32)
    ^bb41:  // pred: ^bb39
      llvm.br ^bb42(%403 : i32)
    ^bb42(%433: i32):  // 2 preds: ^bb40, ^bb41
      llvm.br ^bb43
    ^bb43:  // pred: ^bb42
      %434 = llvm.mlir.constant(6 : i32) : i32
      %435 = llvm.add %113, %434 : i32
      %436 = llvm.icmp "slt" %435, %85 : i32
      llvm.cond_br %436, ^bb44, ^bb45
    ^bb44:  // pred: ^bb43
      %437 = llvm.mlir.constant(816 : i64) : i64
      %438 = llvm.add %115, %437 : i64
      %439 = llvm.mlir.constant(176 : i32) : i32
      %440 = llvm.mul %110, %439 : i32
      %441 = llvm.add %105, %440 : i32
      %442 = llvm.trunc %438 : i64 to i32
      %443 = llvm.urem %442, %93 : i32
      %444 = llvm.sext %443 : i32 to i64
      %445 = llvm.sub %438, %444 : i64
      %446 = llvm.mlir.constant(136 : i32) : i32
      %447 = llvm.add %443, %446 : i32
      %448 = llvm.mlir.constant(15 : i32) : i32
      %449 = llvm.add %447, %448 : i32
      %450 = llvm.mlir.constant(-16 : i32) : i32
      %451 = llvm.and %449, %450 : i32
      %452 = llvm.mlir.constant(1364590687093260288 : i64) : i64
      %453 = llvm.sext %441 : i32 to i64
      %454 = llvm.mlir.constant(1568 : index) : i64
      %455 = llvm.add %453, %454 : i64
      %456 = llvm.getelementptr %5[%453] : (!llvm.ptr<3>, i64) -> !llvm.ptr<3>, i8
      %457 = llvm.getelementptr %456[%454] : (!llvm.ptr<3>, i64) -> !llvm.ptr<3>, i8
      %458 = llvm.ptrtoint %457 : !llvm.ptr<3> to i32
      %459 = llvm.inttoptr %458 : i32 to !llvm.ptr<7>
      %460 = llvm.getelementptr %arg3[%445] : (!llvm.ptr<1>, i64) -> !llvm.ptr<1>, i8
      %461 = llvm.getelementptr %5[%97] : (!llvm.ptr<3>, i64) -> !llvm.ptr<3>, i8
      nvvm.cp.async.bulk.shared.cluster.global %459, %460, %461, %451 l2_cache_hint = %452 : !llvm.ptr<7>, <1>
      %462 = llvm.add %433, %451 : i32
      llvm.br ^bb46(%462 : i32)
    ^bb45:  // pred: ^bb43
      llvm.br ^bb46(%433 : i32)
    ^bb46(%463: i32):  // 2 preds: ^bb44, ^bb45
      llvm.br ^bb47
    ^bb47:  // pred: ^bb46
      llvm.cond_br %118, ^bb48, ^bb49
    ^bb48:  // pred: ^bb47
      %464 = llvm.mlir.constant(952 : i64) : i64
      %465 = llvm.add %115, %464 : i64
      %466 = llvm.mlir.constant(176 : i32) : i32
      %467 = llvm.mul %110, %466 : i32
      %468 = llvm.add %105, %467 : i32
      %469 = llvm.trunc %465 : i64 to i32
      %470 = llvm.urem %469, %93 : i32
      %471 = llvm.sext %470 : i32 to i64
      %472 = llvm.sub %465, %471 : i64
      %473 = llvm.mlir.constant(136 : i32) : i32
      %474 = llvm.add %470, %473 : i32
      %475 = llvm.mlir.constant(15 : i32) : i32
      %476 = llvm.add %474, %475 : i32
      %477 = llvm.mlir.constant(-16 : i32) : i32
      %478 = llvm.and %476, %477 : i32
      %479 = llvm.mlir.constant(1364590687093260288 : i64) : i64
      %480 = llvm.sext %468 : i32 to i64
      %481 = llvm.mlir.constant(1744 : index) : i64
      %482 = llvm.add %480, %481 : i64
      %483 = llvm.getelementptr %5[%480] : (!llvm.ptr<3>, i64) -> !llvm.ptr<3>, i8
      %484 = llvm.getelementptr %483[%481] : (!llvm.ptr<3>, i64) -> !llvm.ptr<3>, i8
      %485 = llvm.ptrtoint %484 : !llvm.ptr<3> to i32
      %486 = llvm.inttoptr %485 : i32 to !llvm.ptr<7>
      %487 = llvm.getelementptr %arg3[%472] : (!llvm.ptr<1>, i64) -> !llvm.ptr<1>, i8
      %488 = llvm.getelementptr %5[%97] : (!llvm.ptr<3>, i64) -> !llvm.ptr<3>, i8
      nvvm.cp.async.bulk.shared.cluster.global %486, %487, %488, %478 l2_cache_hint = %479 : !llvm.ptr<7>, <1>
      %489 = llvm.add %463, %478 : i32
      llvm.br ^bb50(%489 : i32)
    ^bb49:  // pred: ^bb47
      llvm.br ^bb50(%463 : i32)
    ^bb50(%490: i32):  // 2 preds: ^bb48, ^bb49
      llvm.br ^bb51
    ^bb51:  // pred: ^bb50
      llvm.br ^bb52(%490 : i32)
    ^bb52(%491: i32):  // 2 preds: ^bb18, ^bb51
      llvm.br ^bb53
    ^bb53:  // pred: ^bb52
      %492 = llvm.add %110, %86 : i32
      llvm.br ^bb16(%492, %491 : i32, i32)
    ^bb54:  // pred: ^bb16
      %493 = llvm.getelementptr %5[%97] : (!llvm.ptr<3>, i64) -> !llvm.ptr<3>, i8
      nvvm.mbarrier.arrive.expect_tx %493, %111 : !llvm.ptr<3>, i32
      llvm.br ^bb55
    ^bb55:  // 2 preds: ^bb14, ^bb54
      %494 = llvm.add %88, %44 : i32
      %495 = llvm.mlir.constant(4 : i32) : i32
      %496 = llvm.urem %494, %495 : i32
      %497 = llvm.add %87, %86 : i32
      llvm.br ^bb11(%497, %496, %89 : i32, i32, i1)
    ^bb56:  // pred: ^bb11
      %498 = llvm.add %73, %44 : i32
      llvm.br ^bb9(%498, %88, %89 : i32, i32, i1)
    ^bb57:  // pred: ^bb9
      llvm.br ^bb58
    ^bb58:  // 2 preds: ^bb7, ^bb57
      llvm.br ^bb91
    ^bb59:  // pred: ^bb6
      %499 = llvm.mul %18, %9 : i32
      nvvm.griddepcontrol  wait
      nvvm.griddepcontrol  launch_dependents
      %500 = nvvm.read.ptx.sreg.ctaid.x : i32
      %501 = llvm.sext %500 : i32 to i64
      %502 = llvm.trunc %501 : i64 to i32
      %503 = llvm.trunc %arg1 : i64 to i32
      %504 = llvm.sext %502 : i32 to i64
      %505 = llvm.mul %arg0, %504 : i64
      %506 = llvm.intr.smin(%502, %503) : (i32, i32) -> i32
      %507 = llvm.sext %506 : i32 to i64
      %508 = llvm.add %505, %507 : i64
      %509 = llvm.icmp "slt" %502, %503 : i32
      %510 = llvm.select %509, %44, %11 : i1, i32
      %511 = llvm.sext %510 : i32 to i64
      %512 = llvm.add %arg0, %511 : i64
      %513 = llvm.add %508, %512 : i64
      %514 = llvm.udiv %508, %4 : i64
      %515 = llvm.trunc %514 : i64 to i32
      %516 = llvm.mlir.constant(0 : i64) : i64
      %517 = llvm.icmp "sgt" %512, %516 : i64
      %518 = llvm.mlir.constant(1 : i64) : i64
      %519 = llvm.sub %513, %518 : i64
      %520 = llvm.udiv %519, %4 : i64
      %521 = llvm.trunc %520 : i64 to i32
      %522 = llvm.add %521, %44 : i32
      %523 = llvm.select %517, %522, %11 : i1, i32
      llvm.br ^bb60(%515, %11, %11, %11 : i32, i32, i32, i32)
    ^bb60(%524: i32, %525: i32, %526: i32, %527: i32):  // 2 preds: ^bb59, ^bb89
      %528 = llvm.icmp "slt" %524, %523 : i32
      llvm.cond_br %528, ^bb61, ^bb90
    ^bb61:  // pred: ^bb60
      %529 = llvm.sext %524 : i32 to i64
      %530 = llvm.mul %529, %4 : i64
      %531 = llvm.sub %508, %530 : i64
      %532 = llvm.intr.smax(%531, %516) : (i64, i64) -> i64
      %533 = llvm.sub %513, %530 : i64
      %534 = llvm.intr.smin(%533, %4) : (i64, i64) -> i64
      %535 = llvm.icmp "eq" %524, %515 : i32
      %536 = llvm.intr.smin(%534, %4) : (i64, i64) -> i64
      %537 = llvm.trunc %532 : i64 to i32
      %538 = llvm.trunc %536 : i64 to i32
      %539 = llvm.mlir.constant(true) : i1
      %540 = llvm.xor %535, %539 : i1
      llvm.cond_br %540, ^bb62, ^bb63
    ^bb62:  // pred: ^bb61
      nvvm.barrier id = %11 number_of_threads = %9
      llvm.br ^bb63
    ^bb63:  // 2 preds: ^bb61, ^bb62
      %541 = llvm.mlir.constant(16 : i32) : i32
      llvm.br ^bb64(%499 : i32)
    ^bb64(%542: i32):  // 2 preds: ^bb63, ^bb71
      %543 = llvm.icmp "slt" %542, %541 : i32
      llvm.cond_br %543, ^bb65, ^bb72
    ^bb65:  // pred: ^bb64
      %544 = llvm.add %542, %19 : i32
      %545 = llvm.icmp "slt" %544, %541 : i32
      %546 = llvm.select %545, %544, %11 : i1, i32
      %547 = llvm.mlir.constant(8 : i32) : i32
      %548 = llvm.mul %546, %547 : i32
      %549 = llvm.mul %529, %3 : i64
      %550 = llvm.sext %548 : i32 to i64
      %551 = llvm.mul %550, %0 : i64
      %552 = llvm.add %549, %551 : i64
      %553 = llvm.getelementptr %arg4[%552] : (!llvm.ptr<1>, i64) -> !llvm.ptr<1>, i8
      %554 = llvm.load %553 {alignment = 16 : i64} : !llvm.ptr<1> -> vector<4xi32>
      %555 = llvm.bitcast %554 : vector<4xi32> to vector<16xi8>
      %556 = llvm.bitcast %555 : vector<16xi8> to vector<4xf32>
      %557 = llvm.mlir.constant(0 : i64) : i64
      %558 = llvm.extractelement %556[%557 : i64] : vector<4xf32>
      %559 = llvm.mlir.constant(1 : i64) : i64
      %560 = llvm.extractelement %556[%559 : i64] : vector<4xf32>
      %561 = llvm.mlir.constant(2 : i64) : i64
      %562 = llvm.extractelement %556[%561 : i64] : vector<4xf32>
      %563 = llvm.mlir.constant(3 : i64) : i64
      %564 = llvm.extractelement %556[%563 : i64] : vector<4xf32>
      %565 = llvm.mlir.constant(16 : index) : i64
      %566 = llvm.add %552, %565 : i64
      %567 = llvm.getelementptr %arg4[%552] : (!llvm.ptr<1>, i64) -> !llvm.ptr<1>, i8
      %568 = llvm.getelementptr %567[%565] : (!llvm.ptr<1>, i64) -> !llvm.ptr<1>, i8
      %569 = llvm.load %568 {alignment = 16 : i64} : !llvm.ptr<1> -> vector<4xi32>
      %570 = llvm.bitcast %569 : vector<4xi32> to vector<16xi8>
      %571 = llvm.bitcast %570 : vector<16xi8> to vector<4xf32>
      %572 = llvm.mlir.constant(0 : i64) : i64
      %573 = llvm.extractelement %571[%572 : i64] : vector<4xf32>
      %574 = llvm.mlir.constant(1 : i64) : i64
      %575 = llvm.extractelement %571[%574 : i64] : vector<4xf32>
      %576 = llvm.mlir.constant(2 : i64) : i64
      %577 = llvm.extractelement %571[%576 : i64] : vector<4xf32>
      %578 = llvm.mlir.constant(3 : i64) : i64
      %579 = llvm.extractelement %571[%578 : i64] : vector<4xf32>
      %580 = llvm.bitcast %558 : f32 to i32
      %581 = llvm.mlir.constant(2147483647 : i32) : i32
      %582 = llvm.and %580, %581 : i32
      %583 = llvm.bitcast %560 : f32 to i32
      %584 = llvm.and %583, %581 : i32
      %585 = llvm.intr.smax(%582, %584) : (i32, i32) -> i32
      %586 = llvm.bitcast %562 : f32 to i32
      %587 = llvm.and %586, %581 : i32
      %588 = llvm.bitcast %564 : f32 to i32
      %589 = llvm.and %588, %581 : i32
      %590 = llvm.intr.smax(%587, %589) : (i32, i32) -> i32
      %591 = llvm.intr.smax(%585, %590) : (i32, i32) -> i32
      %592 = llvm.bitcast %573 : f32 to i32
      %593 = llvm.and %592, %581 : i32
      %594 = llvm.bitcast %575 : f32 to i32
      %595 = llvm.and %594, %581 : i32
      %596 = llvm.intr.smax(%593, %595) : (i32, i32) -> i32
      %597 = llvm.bitcast %577 : f32 to i32
      %598 = llvm.and %597, %581 : i32
      %599 = llvm.bitcast %579 : f32 to i32
      %600 = llvm.and %599, %581 : i32
      %601 = llvm.intr.smax(%598, %600) : (i32, i32) -> i32
      %602 = llvm.intr.smax(%596, %601) : (i32, i32) -> i32
      %603 = llvm.intr.smax(%591, %602) : (i32, i32) -> i32
      %604 = llvm.mlir.constant(1 : i32) : i32
      %605 = llvm.mlir.constant(-1 : i32) : i32
      %606 = llvm.mlir.constant(32 : i32) : i32
      %607 = llvm.sub %606, %9 : i32
      %608 = llvm.lshr %605, %607 : i32
      %609 = llvm.sub %9, %604 : i32
      %610 = nvvm.shfl.sync  bfly %608, %603, %44, %609 : i32 -> i32
      %611 = llvm.intr.smax(%603, %610) : (i32, i32) -> i32
      %612 = llvm.mlir.constant(2 : i32) : i32
      %613 = llvm.mlir.constant(1 : i32) : i32
      %614 = llvm.mlir.constant(-1 : i32) : i32
      %615 = llvm.mlir.constant(32 : i32) : i32
      %616 = llvm.sub %615, %9 : i32
      %617 = llvm.lshr %614, %616 : i32
      %618 = llvm.sub %9, %613 : i32
      %619 = nvvm.shfl.sync  bfly %617, %611, %612, %618 : i32 -> i32
      %620 = llvm.intr.smax(%611, %619) : (i32, i32) -> i32
      %621 = llvm.bitcast %620 : i32 to f32
      %622 = llvm.mlir.constant(1.270000e+02 : f32) : f32
      %623 = llvm.mlir.constant(3.40282347E+38 : f32) : f32
      %624 = llvm.fdiv %621, %622 : f32
      %625 = llvm.intr.minnum(%624, %623) : (f32, f32) -> f32
      %626 = llvm.bitcast %625 : f32 to i32
      %627 = llvm.bitcast %626 : i32 to f32
      %628 = llvm.mlir.constant(2139095040 : i32) : i32
      %629 = llvm.icmp "slt" %620, %628 : i32
      %630 = llvm.mlir.constant(2143289344 : i32) : i32
      %631 = llvm.mlir.constant(0x7FC00000 : f32) : f32
      %632 = llvm.select %629, %627, %631 : i1, f32
      %633 = llvm.intr.fabs(%632) : (f32) -> f32
      %634 = llvm.mlir.constant(8.67361737E-19 : f32) : f32
      %635 = llvm.fcmp "olt" %633, %634 : f32
      %636 = llvm.mlir.constant(1.1529215E+18 : f32) : f32
      %637 = llvm.fcmp "olt" %636, %633 : f32
      %638 = llvm.mlir.constant(5.42101086E-20 : f32) : f32
      %639 = llvm.mlir.constant(1.000000e+00 : f32) : f32
      %640 = llvm.select %637, %638, %639 : i1, f32
      %641 = llvm.mlir.constant(1.84467441E+19 : f32) : f32
      %642 = llvm.select %635, %641, %640 : i1, f32
      %643 = llvm.fmul %632, %642 : f32
      %644 = llvm.fdiv %639, %643 : f32
      %645 = llvm.mlir.constant(0.000000e+00 : f32) : f32
      %646 = llvm.fcmp "olt" %645, %633 : f32
      %647 = llvm.bitcast %633 : f32 to i32
      %648 = llvm.icmp "slt" %647, %628 : i32
      %649 = llvm.and %646, %648 : i1
      %650 = llvm.select %649, %622, %645 : i1, f32
      %651 = llvm.mlir.constant(-2147483648 : i32) : i32
      %652 = llvm.select %649, %651, %11 : i1, i32
      %653 = llvm.fmul %558, %642 : f32
      %654 = llvm.fmul %653, %644 : f32
      %655 = llvm.fsub %645, %643 : f32
      %656 = llvm.intr.fma(%654, %655, %653) : (f32, f32, f32) -> f32
      %657 = llvm.intr.fma(%656, %644, %654) : (f32, f32, f32) -> f32
      %658 = llvm.intr.fabs(%657) : (f32) -> f32
      %659 = llvm.intr.minnum(%658, %650) : (f32, f32) -> f32
      %660 = llvm.bitcast %653 : f32 to i32
      %661 = llvm.and %660, %652 : i32
      %662 = llvm.bitcast %659 : f32 to i32
      %663 = llvm.or %662, %661 : i32
      %664 = llvm.mlir.constant(0x4B400000 : f32) : f32
      %665 = llvm.bitcast %663 : i32 to f32
      %666 = llvm.fadd %665, %664 : f32
      %667 = llvm.bitcast %666 : f32 to i32
      %668 = llvm.mlir.constant(255 : i32) : i32
      %669 = llvm.and %667, %668 : i32
      %670 = llvm.fmul %560, %642 : f32
      %671 = llvm.fmul %670, %644 : f32
      %672 = llvm.intr.fma(%671, %655, %670) : (f32, f32, f32) -> f32
      %673 = llvm.intr.fma(%672, %644, %671) : (f32, f32, f32) -> f32
      %674 = llvm.intr.fabs(%673) : (f32) -> f32
      %675 = llvm.intr.minnum(%674, %650) : (f32, f32) -> f32
      %676 = llvm.bitcast %670 : f32 to i32
      %677 = llvm.and %676, %652 : i32
      %678 = llvm.bitcast %675 : f32 to i32
      %679 = llvm.or %678, %677 : i32
      %680 = llvm.bitcast %679 : i32 to f32
      %681 = llvm.fadd %680, %664 : f32
      %682 = llvm.bitcast %681 : f32 to i32
      %683 = llvm.and %682, %668 : i32
      %684 = llvm.fmul %562, %642 : f32
      %685 = llvm.fmul %684, %644 : f32
      %686 = llvm.intr.fma(%685, %655, %684) : (f32, f32, f32) -> f32
      %687 = llvm.intr.fma(%686, %644, %685) : (f32, f32, f32) -> f32
      %688 = llvm.intr.fabs(%687) : (f32) -> f32
      %689 = llvm.intr.minnum(%688, %650) : (f32, f32) -> f32
      %690 = llvm.bitcast %684 : f32 to i32
      %691 = llvm.and %690, %652 : i32
      %692 = llvm.bitcast %689 : f32 to i32
      %693 = llvm.or %692, %691 : i32
      %694 = llvm.bitcast %693 : i32 to f32
      %695 = llvm.fadd %694, %664 : f32
      %696 = llvm.bitcast %695 : f32 to i32
      %697 = llvm.and %696, %668 : i32
      %698 = llvm.fmul %564, %642 : f32
      %699 = llvm.fmul %698, %644 : f32
      %700 = llvm.intr.fma(%699, %655, %698) : (f32, f32, f32) -> f32
      %701 = llvm.intr.fma(%700, %644, %699) : (f32, f32, f32) -> f32
      %702 = llvm.intr.fabs(%701) : (f32) -> f32
      %703 = llvm.intr.minnum(%702, %650) : (f32, f32) -> f32
      %704 = llvm.bitcast %698 : f32 to i32
      %705 = llvm.and %704, %652 : i32
      %706 = llvm.bitcast %703 : f32 to i32
      %707 = llvm.or %706, %705 : i32
      %708 = llvm.bitcast %707 : i32 to f32
      %709 = llvm.fadd %708, %664 : f32
      %710 = llvm.bitcast %709 : f32 to i32
      %711 = llvm.and %710, %668 : i32
      %712 = llvm.fmul %573, %642 : f32
      %713 = llvm.fmul %712, %644 : f32
      %714 = llvm.intr.fma(%713, %655, %712) : (f32, f32, f32) -> f32
      %715 = llvm.intr.fma(%714, %644, %713) : (f32, f32, f32) -> f32
      %716 = llvm.intr.fabs(%715) : (f32) -> f32
      %717 = llvm.intr.minnum(%716, %650) : (f32, f32) -> f32
      %718 = llvm.bitcast %712 : f32 to i32
      %719 = llvm.and %718, %652 : i32
      %720 = llvm.bitcast %717 : f32 to i32
      %721 = llvm.or %720, %719 : i32
      %722 = llvm.bitcast %721 : i32 to f32
      %723 = llvm.fadd %722, %664 : f32
      %724 = llvm.bitcast %723 : f32 to i32
      %725 = llvm.and %724, %668 : i32
      %726 = llvm.fmul %575, %642 : f32
      %727 = llvm.fmul %726, %644 : f32
      %728 = llvm.intr.fma(%727, %655, %726) : (f32, f32, f32) -> f32
      %729 = llvm.intr.fma(%728, %644, %727) : (f32, f32, f32) -> f32
      %730 = llvm.intr.fabs(%729) : (f32) -> f32
      %731 = llvm.intr.minnum(%730, %650) : (f32, f32) -> f32
      %732 = llvm.bitcast %726 : f32 to i32
      %733 = llvm.and %732, %652 : i32
      %734 = llvm.bitcast %731 : f32 to i32
      %735 = llvm.or %734, %733 : i32
      %736 = llvm.bitcast %735 : i32 to f32
      %737 = llvm.fadd %736, %664 : f32
      %738 = llvm.bitcast %737 : f32 to i32
      %739 = llvm.and %738, %668 : i32
      %740 = llvm.fmul %577, %642 : f32
      %741 = llvm.fmul %740, %644 : f32
      %742 = llvm.intr.fma(%741, %655, %740) : (f32, f32, f32) -> f32
      %743 = llvm.intr.fma(%742, %644, %741) : (f32, f32, f32) -> f32
      %744 = llvm.intr.fabs(%743) : (f32) -> f32
      %745 = llvm.intr.minnum(%744, %650) : (f32, f32) -> f32
      %746 = llvm.bitcast %740 : f32 to i32
      %747 = llvm.and %746, %652 : i32
      %748 = llvm.bitcast %745 : f32 to i32
      %749 = llvm.or %748, %747 : i32
      %750 = llvm.bitcast %749 : i32 to f32
      %751 = llvm.fadd %750, %664 : f32
      %752 = llvm.bitcast %751 : f32 to i32
      %753 = llvm.and %752, %668 : i32
      %754 = llvm.fmul %579, %642 : f32
      %755 = llvm.fmul %754, %644 : f32
      %756 = llvm.intr.fma(%755, %655, %754) : (f32, f32, f32) -> f32
      %757 = llvm.intr.fma(%756, %644, %755) : (f32, f32, f32) -> f32
      %758 = llvm.intr.fabs(%757) : (f32) -> f32
      %759 = llvm.intr.minnum(%758, %650) : (f32, f32) -> f32
      %760 = llvm.bitcast %754 : f32 to i32
      %761 = llvm.and %760, %652 : i32
      %762 = llvm.bitcast %759 : f32 to i32
      %763 = llvm.or %762, %761 : i32
      %764 = llvm.bitcast %763 : i32 to f32
      %765 = llvm.fadd %764, %664 : f32
      %766 = llvm.bitcast %765 : f32 to i32
      %767 = llvm.and %766, %668 : i32
      %768 = llvm.udiv %548, %547 : i32
      %769 = llvm.mlir.constant(4 : i32) : i32
      %770 = llvm.udiv %768, %769 : i32
      %771 = llvm.urem %768, %769 : i32
      %772 = llvm.udiv %770, %769 : i32
      %773 = llvm.udiv %771, %769 : i32
      %774 = llvm.add %772, %773 : i32
      %775 = llvm.mlir.constant(192 : i32) : i32
      %776 = llvm.mul %774, %775 : i32
      %777 = llvm.urem %770, %769 : i32
      %778 = llvm.urem %771, %769 : i32
      %779 = llvm.mul %778, %547 : i32
      llvm.cond_br %545, ^bb66, ^bb71
    ^bb66:  // pred: ^bb65
      %780 = llvm.udiv %779, %541 : i32
      %781 = llvm.mul %780, %769 : i32
      %782 = llvm.add %781, %777 : i32
      %783 = llvm.mul %782, %541 : i32
      %784 = llvm.urem %779, %541 : i32
      %785 = llvm.add %783, %784 : i32
      %786 = llvm.add %776, %785 : i32
      %787 = llvm.mlir.constant(64 : i32) : i32
      %788 = nvvm.prmt <default> %787, %669, %683 : i32
      %789 = nvvm.prmt <default> %787, %697, %711 : i32
      %790 = nvvm.prmt <default> %787, %725, %739 : i32
      %791 = nvvm.prmt <default> %787, %753, %767 : i32
      %792 = llvm.mlir.constant(21520 : i32) : i32
      %793 = nvvm.prmt <default> %792, %788, %789 : i32
      %794 = nvvm.prmt <default> %792, %790, %791 : i32
      %795 = llvm.mlir.poison : vector<2xi32>
      %796 = llvm.mlir.constant(0 : i64) : i64
      %797 = llvm.insertelement %793, %795[%796 : i64] : vector<2xi32>
      %798 = llvm.mlir.constant(1 : i64) : i64
      %799 = llvm.insertelement %794, %797[%798 : i64] : vector<2xi32>
      %800 = llvm.bitcast %799 : vector<2xi32> to vector<8xi8>
      %801 = llvm.sext %786 : i32 to i64
      %802 = llvm.mlir.constant(256 : index) : i64
      %803 = llvm.add %801, %802 : i64
      %804 = llvm.getelementptr %5[%801] : (!llvm.ptr<3>, i64) -> !llvm.ptr<3>, i8
      %805 = llvm.getelementptr %804[%802] : (!llvm.ptr<3>, i64) -> !llvm.ptr<3>, i8
      %806 = llvm.bitcast %800 : vector<8xi8> to vector<2xi32>
      llvm.store %806, %805 {alignment = 8 : i64} : vector<2xi32>, !llvm.ptr<3>
      %807 = llvm.urem %779, %9 : i32
      %808 = llvm.icmp "eq" %807, %11 : i32
      llvm.cond_br %808, ^bb67, ^bb70
    ^bb67:  // pred: ^bb66
      llvm.cond_br %808, ^bb68, ^bb69
    ^bb68:  // pred: ^bb67
      %809 = llvm.udiv %779, %9 : i32
      %810 = llvm.mul %809, %769 : i32
      %811 = llvm.add %810, %777 : i32
      %812 = llvm.mul %811, %769 : i32
      %813 = llvm.mlir.constant(128 : i32) : i32
      %814 = llvm.add %812, %813 : i32
      %815 = llvm.add %776, %814 : i32
      %816 = llvm.mlir.poison : vector<1xf32>
      %817 = llvm.mlir.constant(0 : i64) : i64
      %818 = llvm.insertelement %632, %816[%817 : i64] : vector<1xf32>
      %819 = llvm.bitcast %818 : vector<1xf32> to vector<4xi8>
      %820 = llvm.sext %815 : i32 to i64
      %821 = llvm.add %820, %802 : i64
      %822 = llvm.getelementptr %5[%820] : (!llvm.ptr<3>, i64) -> !llvm.ptr<3>, i8
      %823 = llvm.getelementptr %822[%802] : (!llvm.ptr<3>, i64) -> !llvm.ptr<3>, i8
      %824 = llvm.bitcast %819 : vector<4xi8> to i32
      llvm.store %824, %823 {alignment = 4 : i64} : i32, !llvm.ptr<3>
      llvm.br ^bb69
    ^bb69:  // 2 preds: ^bb67, ^bb68
      llvm.br ^bb70
    ^bb70:  // 2 preds: ^bb66, ^bb69
      llvm.br ^bb71
    ^bb71:  // 2 preds: ^bb65, ^bb70
      %825 = llvm.add %542, %9 : i32
      llvm.br ^bb64(%825 : i32)
    ^bb72:  // pred: ^bb64
      %826 = llvm.mlir.constant(15 : i32) : i32
      nvvm.barrier id = %826 number_of_threads = %9
      %827 = llvm.mlir.constant(8 : i32) : i32
      llvm.br ^bb73(%537, %525, %526, %527 : i32, i32, i32, i32)
    ^bb73(%828: i32, %829: i32, %830: i32, %831: i32):  // 2 preds: ^bb72, ^bb88
      %832 = llvm.icmp "slt" %828, %538 : i32
      llvm.cond_br %832, ^bb74, ^bb89
    ^bb74:  // pred: ^bb73
      %833 = llvm.mul %18, %827 : i32
      %834 = llvm.add %828, %833 : i32
      %835 = llvm.icmp "slt" %834, %538 : i32
      %836 = llvm.mlir.constant(0.000000e+00 : f32) : f32
      %837 = llvm.mlir.constant(2 : i32) : i32
      %838 = llvm.urem %829, %837 : i32
      %839 = llvm.mul %838, %541 : i32
      %840 = llvm.icmp "sge" %829, %837 : i32
      %841 = llvm.select %840, %44, %11 : i1, i32
      %842 = llvm.sext %839 : i32 to i64
      %843 = llvm.getelementptr %5[%842] : (!llvm.ptr<3>, i64) -> !llvm.ptr<3>, i8
      llvm.br ^bb75
    ^bb75:  // 2 preds: ^bb74, ^bb75
      %844 = nvvm.mbarrier.try_wait %843, %841 : !llvm.ptr<3>, i32 -> i1
      %845 = llvm.xor %844, %539 : i1
      llvm.cond_br %845, ^bb75, ^bb76
    ^bb76:  // pred: ^bb75
      %846 = llvm.mlir.constant(1408 : i32) : i32
      %847 = llvm.mul %838, %846 : i32
      %848 = llvm.select %835, %44, %11 : i1, i32
      %849 = llvm.icmp "sgt" %848, %11 : i32
      llvm.cond_br %849, ^bb77, ^bb78
    ^bb77:  // pred: ^bb76
      %850 = llvm.mlir.constant(4 : i32) : i32
      %851 = llvm.urem %19, %850 : i32
      %852 = llvm.udiv %19, %850 : i32
      %853 = llvm.add %833, %852 : i32
      %854 = llvm.add %828, %853 : i32
      %855 = llvm.mlir.constant(34 : i32) : i32
      %856 = llvm.mul %851, %855 : i32
      %857 = llvm.mlir.constant(176 : i32) : i32
      %858 = llvm.mul %853, %857 : i32
      %859 = llvm.add %858, %856 : i32
      %860 = llvm.add %847, %859 : i32
      %861 = llvm.sext %854 : i32 to i64
      %862 = llvm.mul %861, %2 : i64
      %863 = llvm.trunc %862 : i64 to i32
      %864 = llvm.urem %863, %541 : i32
      %865 = llvm.add %860, %864 : i32
      %866 = llvm.mlir.constant(48 : i32) : i32
      %867 = llvm.mul %851, %541 : i32
      %868 = llvm.mul %851, %850 : i32
      %869 = llvm.mlir.constant(-4 : i32) : i32
      %870 = llvm.and %865, %869 : i32
      %871 = llvm.sext %870 : i32 to i64
      %872 = llvm.mlir.constant(512 : index) : i64
      %873 = llvm.add %871, %872 : i64
      %874 = llvm.getelementptr %5[%871] : (!llvm.ptr<3>, i64) -> !llvm.ptr<3>, i8
      %875 = llvm.getelementptr %874[%872] : (!llvm.ptr<3>, i64) -> !llvm.ptr<3>, i8
      %876 = llvm.load %875 {alignment = 4 : i64} : !llvm.ptr<3> -> i32
      %877 = llvm.bitcast %876 : i32 to vector<4xi8>
      %878 = llvm.bitcast %877 : vector<4xi8> to vector<1xi32>
      %879 = llvm.mlir.constant(0 : i64) : i64
      %880 = llvm.extractelement %878[%879 : i64] : vector<1xi32>
      %881 = llvm.mlir.constant(516 : index) : i64
      %882 = llvm.add %871, %881 : i64
      %883 = llvm.getelementptr %5[%871] : (!llvm.ptr<3>, i64) -> !llvm.ptr<3>, i8
      %884 = llvm.getelementptr %883[%881] : (!llvm.ptr<3>, i64) -> !llvm.ptr<3>, i8
      %885 = llvm.load %884 {alignment = 4 : i64} : !llvm.ptr<3> -> i32
      %886 = llvm.bitcast %885 : i32 to vector<4xi8>
      %887 = llvm.bitcast %886 : vector<4xi8> to vector<1xi32>
      %888 = llvm.mlir.constant(0 : i64) : i64
      %889 = llvm.extractelement %887[%888 : i64] : vector<1xi32>
      %890 = llvm.mul %865, %827 : i32
      %891 = llvm.intr.fshr(%889, %880, %890) : (i32, i32, i32) -> i32
      %892 = llvm.mlir.constant(65535 : i32) : i32
      %893 = llvm.and %891, %892 : i32
      %894 = llvm.trunc %893 : i32 to i16
      %895 = llvm.bitcast %894 : i16 to f16
      %896 = llvm.fpext %895 : f16 to f32
      %897 = llvm.bitcast %896 : f32 to i32
      %898 = llvm.bitcast %897 : i32 to f32
      %899 = llvm.mlir.constant(520 : index) : i64
      %900 = llvm.add %871, %899 : i64
      %901 = llvm.getelementptr %5[%871] : (!llvm.ptr<3>, i64) -> !llvm.ptr<3>, i8
      %902 = llvm.getelementptr %901[%899] : (!llvm.ptr<3>, i64) -> !llvm.ptr<3>, i8
      %903 = llvm.load %902 {alignment = 4 : i64} : !llvm.ptr<3> -> i32
      %904 = llvm.bitcast %903 : i32 to vector<4xi8>
      %905 = llvm.bitcast %904 : vector<4xi8> to vector<1xi32>
      %906 = llvm.mlir.constant(0 : i64) : i64
      %907 = llvm.extractelement %905[%906 : i64] : vector<1xi32>
      %908 = llvm.intr.fshr(%907, %889, %890) : (i32, i32, i32) -> i32
      %909 = llvm.intr.fshr(%908, %891, %541) : (i32, i32, i32) -> i32
      %910 = llvm.sext %867 : i32 to i64
      %911 = llvm.mlir.constant(256 : index) : i64
      %912 = llvm.add %910, %911 : i64
      %913 = llvm.getelementptr %5[%910] : (!llvm.ptr<3>, i64) -> !llvm.ptr<3>, i8
      %914 = llvm.getelementptr %913[%911] : (!llvm.ptr<3>, i64) -> !llvm.ptr<3>, i8
      %915 = llvm.load %914 {alignment = 16 : i64} : !llvm.ptr<3> -> vector<4xi32>
      %916 = llvm.bitcast %915 : vector<4xi32> to vector<16xi8>
      %917 = llvm.bitcast %916 : vector<16xi8> to vector<4xi32>
      %918 = llvm.mlir.constant(0 : i64) : i64
      %919 = llvm.extractelement %917[%918 : i64] : vector<4xi32>
      %920 = llvm.mlir.constant(1 : i64) : i64
      %921 = llvm.extractelement %917[%920 : i64] : vector<4xi32>
      %922 = llvm.mlir.constant(2 : i64) : i64
      %923 = llvm.extractelement %917[%922 : i64] : vector<4xi32>
      %924 = llvm.mlir.constant(3 : i64) : i64
      %925 = llvm.extractelement %917[%924 : i64] : vector<4xi32>
      %926 = llvm.mlir.poison : vector<1xi32>
      %927 = llvm.mlir.constant(0 : i64) : i64
      %928 = llvm.insertelement %909, %926[%927 : i64] : vector<1xi32>
      %929 = llvm.bitcast %928 : vector<1xi32> to vector<4xi8>
      %930 = llvm.mlir.poison : vector<1xi32>
      %931 = llvm.mlir.constant(0 : i64) : i64
      %932 = llvm.insertelement %919, %930[%931 : i64] : vector<1xi32>
      %933 = llvm.bitcast %932 : vector<1xi32> to vector<4xi8>
      %934 = nvvm.dot.accumulate.4way %929 <signed>, %933 <signed>, %11 : vector<4xi8>, vector<4xi8>
      %935 = llvm.mlir.constant(524 : index) : i64
      %936 = llvm.add %871, %935 : i64
      %937 = llvm.getelementptr %5[%871] : (!llvm.ptr<3>, i64) -> !llvm.ptr<3>, i8
      %938 = llvm.getelementptr %937[%935] : (!llvm.ptr<3>, i64) -> !llvm.ptr<3>, i8
      %939 = llvm.load %938 {alignment = 4 : i64} : !llvm.ptr<3> -> i32
      %940 = llvm.bitcast %939 : i32 to vector<4xi8>
      %941 = llvm.bitcast %940 : vector<4xi8> to vector<1xi32>
      %942 = llvm.mlir.constant(0 : i64) : i64
      %943 = llvm.extractelement %941[%942 : i64] : vector<1xi32>
      %944 = llvm.intr.fshr(%943, %907, %890) : (i32, i32, i32) -> i32
      %945 = llvm.intr.fshr(%944, %908, %541) : (i32, i32, i32) -> i32
      %946 = llvm.mlir.poison : vector<1xi32>
      %947 = llvm.mlir.constant(0 : i64) : i64
      %948 = llvm.insertelement %945, %946[%947 : i64] : vector<1xi32>
      %949 = llvm.bitcast %948 : vector<1xi32> to vector<4xi8>
      %950 = llvm.mlir.poison : vector<1xi32>
      %951 = llvm.mlir.constant(0 : i64) : i64
      %952 = llvm.insertelement %921, %950[%951 : i64] : vector<1xi32>
      %953 = llvm.bitcast %952 : vector<1xi32> to vector<4xi8>
      %954 = nvvm.dot.accumulate.4way %949 <signed>, %953 <signed>, %934 : vector<4xi8>, vector<4xi8>
      %955 = llvm.mlir.constant(528 : index) : i64
      %956 = llvm.add %871, %955 : i64
      %957 = llvm.getelementptr %5[%871] : (!llvm.ptr<3>, i64) -> !llvm.ptr<3>, i8
      %958 = llvm.getelementptr %957[%955] : (!llvm.ptr<3>, i64) -> !llvm.ptr<3>, i8
      %959 = llvm.load %958 {alignment = 4 : i64} : !llvm.ptr<3> -> i32
      %960 = llvm.bitcast %959 : i32 to vector<4xi8>
      %961 = llvm.bitcast %960 : vector<4xi8> to vector<1xi32>
      %962 = llvm.mlir.constant(0 : i64) : i64
      %963 = llvm.extractelement %961[%962 : i64] : vector<1xi32>
      %964 = llvm.intr.fshr(%963, %943, %890) : (i32, i32, i32) -> i32
      %965 = llvm.intr.fshr(%964, %944, %541) : (i32, i32, i32) -> i32
      %966 = llvm.mlir.poison : vector<1xi32>
      %967 = llvm.mlir.constant(0 : i64) : i64
      %968 = llvm.insertelement %965, %966[%967 : i64] : vector<1xi32>
      %969 = llvm.bitcast %968 : vector<1xi32> to vector<4xi8>
      %970 = llvm.mlir.poison : vector<1xi32>
      %971 = llvm.mlir.constant(0 : i64) : i64
      %972 = llvm.insertelement %923, %970[%971 : i64] : vector<1xi32>
      %973 = llvm.bitcast %972 : vector<1xi32> to vector<4xi8>
      %974 = nvvm.dot.accumulate.4way %969 <signed>, %973 <signed>, %954 : vector<4xi8>, vector<4xi8>
      %975 = llvm.mlir.constant(532 : index) : i64
      %976 = llvm.add %871, %975 : i64
      %977 = llvm.getelementptr %5[%871] : (!llvm.ptr<3>, i64) -> !llvm.ptr<3>, i8
      %978 = llvm.getelementptr %977[%975] : (!llvm.ptr<3>, i64) -> !llvm.ptr<3>, i8
      %979 = llvm.load %978 {alignment = 4 : i64} : !llvm.ptr<3> -> i32
      %980 = llvm.bitcast %979 : i32 to vector<4xi8>
      %981 = llvm.bitcast %980 : vector<4xi8> to vector<1xi32>
      %982 = llvm.mlir.constant(0 : i64) : i64
      %983 = llvm.extractelement %981[%982 : i64] : vector<1xi32>
      %984 = llvm.intr.fshr(%983, %963, %890) : (i32, i32, i32) -> i32
      %985 = llvm.intr.fshr(%984, %964, %541) : (i32, i32, i32) -> i32
      %986 = llvm.mlir.poison : vector<1xi32>
      %987 = llvm.mlir.constant(0 : i64) : i64
      %988 = llvm.insertelement %985, %986[%987 : i64] : vector<1xi32>
      %989 = llvm.bitcast %988 : vector<1xi32> to vector<4xi8>
      %990 = llvm.mlir.poison : vector<1xi32>
      %991 = llvm.mlir.constant(0 : i64) : i64
      %992 = llvm.insertelement %925, %990[%991 : i64] : vector<1xi32>
      %993 = llvm.bitcast %992 : vector<1xi32> to vector<4xi8>
      %994 = nvvm.dot.accumulate.4way %989 <signed>, %993 <signed>, %974 : vector<4xi8>, vector<4xi8>
      %995 = llvm.mlir.constant(536 : index) : i64
      %996 = llvm.add %871, %995 : i64
      %997 = llvm.getelementptr %5[%871] : (!llvm.ptr<3>, i64) -> !llvm.ptr<3>, i8
      %998 = llvm.getelementptr %997[%995] : (!llvm.ptr<3>, i64) -> !llvm.ptr<3>, i8
      %999 = llvm.load %998 {alignment = 4 : i64} : !llvm.ptr<3> -> i32
      %1000 = llvm.bitcast %999 : i32 to vector<4xi8>
      %1001 = llvm.bitcast %1000 : vector<4xi8> to vector<1xi32>
      %1002 = llvm.mlir.constant(0 : i64) : i64
      %1003 = llvm.extractelement %1001[%1002 : i64] : vector<1xi32>
      %1004 = llvm.intr.fshr(%1003, %983, %890) : (i32, i32, i32) -> i32
      %1005 = llvm.intr.fshr(%1004, %984, %541) : (i32, i32, i32) -> i32
      %1006 = llvm.mlir.constant(320 : index) : i64
      %1007 = llvm.add %910, %1006 : i64
      %1008 = llvm.getelementptr %5[%910] : (!llvm.ptr<3>, i64) -> !llvm.ptr<3>, i8
      %1009 = llvm.getelementptr %1008[%1006] : (!llvm.ptr<3>, i64) -> !llvm.ptr<3>, i8
      %1010 = llvm.load %1009 {alignment = 16 : i64} : !llvm.ptr<3> -> vector<4xi32>
      %1011 = llvm.bitcast %1010 : vector<4xi32> to vector<16xi8>
      %1012 = llvm.bitcast %1011 : vector<16xi8> to vector<4xi32>
      %1013 = llvm.mlir.constant(0 : i64) : i64
      %1014 = llvm.extractelement %1012[%1013 : i64] : vector<4xi32>
      %1015 = llvm.mlir.constant(1 : i64) : i64
      %1016 = llvm.extractelement %1012[%1015 : i64] : vector<4xi32>
      %1017 = llvm.mlir.constant(2 : i64) : i64
      %1018 = llvm.extractelement %1012[%1017 : i64] : vector<4xi32>
      %1019 = llvm.mlir.constant(3 : i64) : i64
      %1020 = llvm.extractelement %1012[%1019 : i64] : vector<4xi32>
      %1021 = llvm.mlir.poison : vector<1xi32>
      %1022 = llvm.mlir.constant(0 : i64) : i64
      %1023 = llvm.insertelement %1005, %1021[%1022 : i64] : vector<1xi32>
      %1024 = llvm.bitcast %1023 : vector<1xi32> to vector<4xi8>
      %1025 = llvm.mlir.poison : vector<1xi32>
      %1026 = llvm.mlir.constant(0 : i64) : i64
      %1027 = llvm.insertelement %1014, %1025[%1026 : i64] : vector<1xi32>
      %1028 = llvm.bitcast %1027 : vector<1xi32> to vector<4xi8>
      %1029 = nvvm.dot.accumulate.4way %1024 <signed>, %1028 <signed>, %994 : vector<4xi8>, vector<4xi8>
      %1030 = llvm.mlir.constant(540 : index) : i64
      %1031 = llvm.add %871, %1030 : i64
      %1032 = llvm.getelementptr %5[%871] : (!llvm.ptr<3>, i64) -> !llvm.ptr<3>, i8
      %1033 = llvm.getelementptr %1032[%1030] : (!llvm.ptr<3>, i64) -> !llvm.ptr<3>, i8
      %1034 = llvm.load %1033 {alignment = 4 : i64} : !llvm.ptr<3> -> i32
      %1035 = llvm.bitcast %1034 : i32 to vector<4xi8>
      %1036 = llvm.bitcast %1035 : vector<4xi8> to vector<1xi32>
      %1037 = llvm.mlir.constant(0 : i64) : i64
      %1038 = llvm.extractelement %1036[%1037 : i64] : vector<1xi32>
      %1039 = llvm.intr.fshr(%1038, %1003, %890) : (i32, i32, i32) -> i32
      %1040 = llvm.intr.fshr(%1039, %1004, %541) : (i32, i32, i32) -> i32
      %1041 = llvm.mlir.poison : vector<1xi32>
      %1042 = llvm.mlir.constant(0 : i64) : i64
      %1043 = llvm.insertelement %1040, %1041[%1042 : i64] : vector<1xi32>
      %1044 = llvm.bitcast %1043 : vector<1xi32> to vector<4xi8>
      %1045 = llvm.mlir.poison : vector<1xi32>
      %1046 = llvm.mlir.constant(0 : i64) : i64
      %1047 = llvm.insertelement %1016, %1045[%1046 : i64] : vector<1xi32>
      %1048 = llvm.bitcast %1047 : vector<1xi32> to vector<4xi8>
      %1049 = nvvm.dot.accumulate.4way %1044 <signed>, %1048 <signed>, %1029 : vector<4xi8>, vector<4xi8>
      %1050 = llvm.mlir.constant(544 : index) : i64
      %1051 = llvm.add %871, %1050 : i64
      %1052 = llvm.getelementptr %5[%871] : (!llvm.ptr<3>, i64) -> !llvm.ptr<3>, i8
      %1053 = llvm.getelementptr %1052[%1050] : (!llvm.ptr<3>, i64) -> !llvm.ptr<3>, i8
      %1054 = llvm.load %1053 {alignment = 4 : i64} : !llvm.ptr<3> -> i32
      %1055 = llvm.bitcast %1054 : i32 to vector<4xi8>
      %1056 = llvm.bitcast %1055 : vector<4xi8> to vector<1xi32>
      %1057 = llvm.mlir.constant(0 : i64) : i64
      %1058 = llvm.extractelement %1056[%1057 : i64] : vector<1xi32>
      %1059 = llvm.intr.fshr(%1058, %1038, %890) : (i32, i32, i32) -> i32
      %1060 = llvm.intr.fshr(%1059, %1039, %541) : (i32, i32, i32) -> i32
      %1061 = llvm.mlir.poison : vector<1xi32>
      %1062 = llvm.mlir.constant(0 : i64) : i64
      %1063 = llvm.insertelement %1060, %1061[%1062 : i64] : vector<1xi32>
      %1064 = llvm.bitcast %1063 : vector<1xi32> to vector<4xi8>
      %1065 = llvm.mlir.poison : vector<1xi32>
      %1066 = llvm.mlir.constant(0 : i64) : i64
      %1067 = llvm.insertelement %1018, %1065[%1066 : i64] : vector<1xi32>
      %1068 = llvm.bitcast %1067 : vector<1xi32> to vector<4xi8>
      %1069 = nvvm.dot.accumulate.4way %1064 <signed>, %1068 <signed>, %1049 : vector<4xi8>, vector<4xi8>
      %1070 = llvm.mlir.constant(548 : index) : i64
      %1071 = llvm.add %871, %1070 : i64
      %1072 = llvm.getelementptr %5[%871] : (!llvm.ptr<3>, i64) -> !llvm.ptr<3>, i8
      %1073 = llvm.getelementptr %1072[%1070] : (!llvm.ptr<3>, i64) -> !llvm.ptr<3>, i8
      %1074 = llvm.load %1073 {alignment = 4 : i64} : !llvm.ptr<3> -> i32
      %1075 = llvm.bitcast %1074 : i32 to vector<4xi8>
      %1076 = llvm.bitcast %1075 : vector<4xi8> to vector<1xi32>
      %1077 = llvm.mlir.constant(0 : i64) : i64
      %1078 = llvm.extractelement %1076[%1077 : i64] : vector<1xi32>
      %1079 = llvm.intr.fshr(%1078, %1058, %890) : (i32, i32, i32) -> i32
      %1080 = llvm.intr.fshr(%1079, %1059, %541) : (i32, i32, i32) -> i32
      %1081 = llvm.mlir.poison : vector<1xi32>
      %1082 = llvm.mlir.constant(0 : i64) : i64
      %1083 = llvm.insertelement %1080, %1081[%1082 : i64] : vector<1xi32>
      %1084 = llvm.bitcast %1083 : vector<1xi32> to vector<4xi8>
      %1085 = llvm.mlir.poison : vector<1xi32>
      %1086 = llvm.mlir.constant(0 : i64) : i64
      %1087 = llvm.insertelement %1020, %1085[%1086 : i64] : vector<1xi32>
      %1088 = llvm.bitcast %1087 : vector<1xi32> to vector<4xi8>
      %1089 = nvvm.dot.accumulate.4way %1084 <signed>, %1088 <signed>, %1069 : vector<4xi8>, vector<4xi8>
      %1090 = llvm.sext %868 : i32 to i64
      %1091 = llvm.mlir.constant(384 : index) : i64
      %1092 = llvm.add %1090, %1091 : i64
      %1093 = llvm.getelementptr %5[%1090] : (!llvm.ptr<3>, i64) -> !llvm.ptr<3>, i8
      %1094 = llvm.getelementptr %1093[%1091] : (!llvm.ptr<3>, i64) -> !llvm.ptr<3>, i8
      %1095 = llvm.load %1094 {alignment = 4 : i64} : !llvm.ptr<3> -> i32
      %1096 = llvm.bitcast %1095 : i32 to vector<4xi8>
      %1097 = llvm.bitcast %1096 : vector<4xi8> to vector<1xi32>
      %1098 = llvm.mlir.constant(0 : i64) : i64
      %1099 = llvm.extractelement %1097[%1098 : i64] : vector<1xi32>
      %1100 = llvm.bitcast %1099 : i32 to f32
      %1101 = llvm.fmul %1100, %898 : f32
      %1102 = llvm.sitofp %1089 : i32 to f32
      %1103 = llvm.intr.fma(%1102, %1101, %836) : (f32, f32, f32) -> f32
      llvm.br ^bb79(%829, %830, %831, %1103 : i32, i32, i32, f32)
    ^bb78:  // pred: ^bb76
      llvm.br ^bb79(%829, %830, %831, %836 : i32, i32, i32, f32)
    ^bb79(%1104: i32, %1105: i32, %1106: i32, %1107: f32):  // 2 preds: ^bb77, ^bb78
      llvm.br ^bb80
    ^bb80:  // pred: ^bb79
      %1108 = llvm.urem %1104, %837 : i32
      %1109 = llvm.mul %1108, %541 : i32
      %1110 = llvm.sext %1109 : i32 to i64
      %1111 = llvm.mlir.constant(8 : index) : i64
      %1112 = llvm.add %1110, %1111 : i64
      %1113 = llvm.getelementptr %5[%1110] : (!llvm.ptr<3>, i64) -> !llvm.ptr<3>, i8
      %1114 = llvm.getelementptr %1113[%1111] : (!llvm.ptr<3>, i64) -> !llvm.ptr<3>, i8
      nvvm.mbarrier.arrive %1114 : !llvm.ptr<3>
      %1115 = llvm.add %1104, %44 : i32
      %1116 = llvm.mlir.constant(4 : i32) : i32
      %1117 = llvm.urem %1115, %1116 : i32
      llvm.cond_br %835, ^bb81, ^bb88
    ^bb81:  // pred: ^bb80
      %1118 = llvm.mlir.constant(48 : i32) : i32
      %1119 = llvm.mul %18, %1118 : i32
      %1120 = llvm.and %19, %837 : i32
      %1121 = llvm.icmp "eq" %1120, %11 : i32
      %1122 = llvm.mlir.constant(1 : i32) : i32
      %1123 = llvm.mlir.constant(-1 : i32) : i32
      %1124 = llvm.mlir.constant(32 : i32) : i32
      %1125 = llvm.sub %1124, %9 : i32
      %1126 = llvm.lshr %1123, %1125 : i32
      %1127 = llvm.sub %9, %1122 : i32
      %1128 = nvvm.shfl.sync  bfly %1126, %1107, %837, %1127 : f32 -> f32
      %1129 = llvm.fadd %1107, %1128 : f32
      %1130 = llvm.and %19, %44 : i32
      %1131 = llvm.icmp "eq" %1130, %11 : i32
      %1132 = llvm.mlir.constant(1 : i32) : i32
      %1133 = llvm.mlir.constant(-1 : i32) : i32
      %1134 = llvm.mlir.constant(32 : i32) : i32
      %1135 = llvm.sub %1134, %9 : i32
      %1136 = llvm.lshr %1133, %1135 : i32
      %1137 = llvm.sub %9, %1132 : i32
      %1138 = nvvm.shfl.sync  bfly %1136, %1129, %44, %1137 : f32 -> f32
      %1139 = llvm.fadd %1129, %1138 : f32
      %1140 = llvm.and %1121, %1131 : i1
      llvm.cond_br %1140, ^bb82, ^bb83
    ^bb82:  // pred: ^bb81
      %1141 = llvm.udiv %19, %1116 : i32
      %1142 = llvm.mul %1141, %1116 : i32
      %1143 = llvm.add %1119, %1142 : i32
      %1144 = llvm.mlir.poison : vector<1xf32>
      %1145 = llvm.mlir.constant(0 : i64) : i64
      %1146 = llvm.insertelement %1139, %1144[%1145 : i64] : vector<1xf32>
      %1147 = llvm.bitcast %1146 : vector<1xf32> to vector<4xi8>
      %1148 = llvm.sext %1143 : i32 to i64
      %1149 = llvm.mlir.constant(128 : index) : i64
      %1150 = llvm.add %1148, %1149 : i64
      %1151 = llvm.getelementptr %5[%1148] : (!llvm.ptr<3>, i64) -> !llvm.ptr<3>, i8
      %1152 = llvm.getelementptr %1151[%1149] : (!llvm.ptr<3>, i64) -> !llvm.ptr<3>, i8
      %1153 = llvm.bitcast %1147 : vector<4xi8> to i32
      llvm.store %1153, %1152 {alignment = 4 : i64} : i32, !llvm.ptr<3>
      llvm.br ^bb83
    ^bb83:  // 2 preds: ^bb81, ^bb82
      %1154 = llvm.mlir.constant(-1 : i32) : i32
      nvvm.bar.warp.sync %1154 : i32
      %1155 = llvm.icmp "slt" %19, %827 : i32
      llvm.cond_br %1155, ^bb84, ^bb87
    ^bb84:  // pred: ^bb83
      %1156 = llvm.urem %19, %827 : i32
      %1157 = llvm.udiv %19, %827 : i32
      %1158 = llvm.add %834, %1156 : i32
      %1159 = llvm.icmp "slt" %1158, %538 : i32
      llvm.cond_br %1159, ^bb85, ^bb86
    ^bb85:  // pred: ^bb84
      %1160 = llvm.mlir.constant(12 : i32) : i32
      %1161 = llvm.mul %1157, %1160 : i32
      %1162 = llvm.add %1161, %1156 : i32
      %1163 = llvm.mul %1162, %1116 : i32
      %1164 = llvm.add %1119, %1163 : i32
      %1165 = llvm.sext %1164 : i32 to i64
      %1166 = llvm.mlir.constant(128 : index) : i64
      %1167 = llvm.add %1165, %1166 : i64
      %1168 = llvm.getelementptr %5[%1165] : (!llvm.ptr<3>, i64) -> !llvm.ptr<3>, i8
      %1169 = llvm.getelementptr %1168[%1166] : (!llvm.ptr<3>, i64) -> !llvm.ptr<3>, i8
      %1170 = llvm.load %1169 {alignment = 4 : i64} : !llvm.ptr<3> -> i32
      %1171 = llvm.bitcast %1170 : i32 to vector<4xi8>
      %1172 = llvm.bitcast %1171 : vector<4xi8> to vector<1xf32>
      %1173 = llvm.mlir.constant(0 : i64) : i64
      %1174 = llvm.extractelement %1172[%1173 : i64] : vector<1xf32>
      %1175 = llvm.add %524, %1157 : i32
      %1176 = llvm.sext %1158 : i32 to i64
      %1177 = llvm.mul %1176, %0 : i64
      %1178 = llvm.getelementptr %arg5[%1177] : (!llvm.ptr<1>, i64) -> !llvm.ptr<1>, i8
      %1179 = llvm.load %1178 {alignment = 4 : i64} : !llvm.ptr<1> -> i32
      %1180 = llvm.bitcast %1179 : i32 to vector<4xi8>
      %1181 = llvm.bitcast %1180 : vector<4xi8> to vector<1xf32>
      %1182 = llvm.mlir.constant(0 : i64) : i64
      %1183 = llvm.extractelement %1181[%1182 : i64] : vector<1xf32>
      %1184 = llvm.fadd %1174, %1183 : f32
      %1185 = llvm.sext %1175 : i32 to i64
      %1186 = llvm.mul %1185, %1 : i64
      %1187 = llvm.add %1186, %1177 : i64
      %1188 = llvm.mlir.poison : vector<1xf32>
      %1189 = llvm.mlir.constant(0 : i64) : i64
      %1190 = llvm.insertelement %1184, %1188[%1189 : i64] : vector<1xf32>
      %1191 = llvm.bitcast %1190 : vector<1xf32> to vector<4xi8>
      %1192 = llvm.getelementptr %arg6[%1187] : (!llvm.ptr<1>, i64) -> !llvm.ptr<1>, i8
      %1193 = llvm.bitcast %1191 : vector<4xi8> to i32
      llvm.store %1193, %1192 {alignment = 4 : i64} : i32, !llvm.ptr<1>
      llvm.br ^bb86
    ^bb86:  // 2 preds: ^bb84, ^bb85
      llvm.br ^bb87
    ^bb87:  // 2 preds: ^bb83, ^bb86
      nvvm.bar.warp.sync %1154 : i32
      llvm.br ^bb88
    ^bb88:  // 2 preds: ^bb80, ^bb87
      %1194 = llvm.xor %1106, %848 : i32
      %1195 = llvm.add %828, %827 : i32
      llvm.br ^bb73(%1195, %1117, %1105, %1194 : i32, i32, i32, i32)
    ^bb89:  // pred: ^bb73
      %1196 = llvm.add %524, %44 : i32
      llvm.br ^bb60(%1196, %829, %830, %831 : i32, i32, i32, i32)
    ^bb90:  // pred: ^bb60
      llvm.br ^bb91
    ^bb91:  // 2 preds: ^bb58, ^bb90
      llvm.return
    }
  }
  func.func @layer(%arg0: index, %arg1: index, %arg2: memref<?xi8>, %arg3: memref<?xi8>, %arg4: memref<?xi8>, %arg5: memref<?xi8>, %arg6: memref<?xi8>) -> index attributes {bquant.buffers = [{alignment = 16 : i64, argument = 0 : i64, bytes = 4352 : i64, name = "arg0", plane = 0 : i64, shape = [32, 136], strides = [136, 1], type = "u8", weight}, {alignment = 16 : i64, argument = 1 : i64, bytes = [[["N", "*", 128], "min", 1], "*", [512, "*", "N"]], name = "arg1", plane = 0 : i64, shape = ["N", 128], strides = [512, 4], type = "f32"}, {alignment = 16 : i64, argument = 2 : i64, bytes = 128 : i64, name = "arg2", plane = 0 : i64, shape = [32], strides = [4], type = "f32"}, {alignment = 16 : i64, bytes = [[["N", "*", 32], "min", 1], "*", [128, "*", "N"]], name = "result0", plane = 0 : i64, result = 0 : i64, shape = ["N", 32], strides = [128, 4], type = "f32"}], bquant.sizes = ["N"]} {
    %c2147483647 = arith.constant 2147483647 : index
    %0 = arith.cmpi sle, %arg0, %c2147483647 : index
    %1 = arith.index_castui %0 : i1 to index
    %2 = arith.index_castui %1 : index to i1
    cf.assert %2, "size N must be at most 2147483647"
    %c1 = arith.constant 1 : index
    %3 = arith.cmpi sle, %c1, %arg0 : index
    %4 = arith.index_castui %3 : i1 to index
    %5 = arith.muli %arg0, %4 : index
    %6 = arith.cmpi sle, %5, %c2147483647 : index
    %7 = arith.index_castui %6 : i1 to index
    %8 = arith.index_castui %7 : index to i1
    cf.assert %8, "a product has more than 2^31 - 1 tiles of columns"
    %c32 = arith.constant 32 : index
    %9 = arith.muli %arg0, %c32 : index
    %10 = arith.minsi %9, %arg1 : index
    %11 = arith.muli %10, %4 : index
    %c64 = arith.constant 64 : index
    %c115840_i32 = arith.constant 115840 : i32
    %12 = arith.maxsi %10, %c1 : index
    %13 = arith.divsi %9, %12 : index
    %14 = arith.index_cast %13 : index to i64
    %15 = arith.remsi %9, %12 : index
    %16 = arith.index_cast %15 : index to i64
    %17 = arith.maxsi %arg0, %c1 : index
    %18 = arith.index_cast %17 : index to i64
    gpu.launch_func  @layer__gpu::@layer__product blocks in (%11, %c1, %c1) threads in (%c64, %c1, %c1)  dynamic_shared_memory_size %c115840_i32 args(%14 : i64, %16 : i64, %18 : i64, %arg3 : memref<?xi8>, %arg4 : memref<?xi8>, %arg5 : memref<?xi8>, %arg6 : memref<?xi8>) {bquant.follows = "engine = dp4a, copy = bulk, packing = fused, overlap = none, tile_rows = 8, tile_columns = 1, tile_depth = 128, warps = 1, depth_warps = 1, depth_lanes = 4, segment_lanes = 1, copy_warps = 1, slice = 32, table_copies = 1, stages = 2, lookahead = 2, start_lookahead = 2, blocks_per_sm = 1, split_depth = 1", bquant.waits_for_predecessor}
    %c0 = arith.constant 0 : index
    return %c0 : index
  }
}


module attributes {bquant.target = "sm_100a", gpu.container_module} {
  gpu.module @fp4__gpu {
    gpu.func @fp4__pack(%arg0: memref<?xi8>, %arg1: memref<?xi8>, %arg2: memref<?xi8>) kernel attributes {bquant_gpu.resident_blocks = 1 : i64, bquant_gpu.shared_bytes = 0 : i64, known_block_size = array<i32: 128, 1, 1>} {
      %0 = gpu.dynamic_shared_memory : memref<?xi8, #gpu.address_space<workgroup>>
      %c8_i64 = arith.constant 8 : i64
      %c128_i64 = arith.constant 128 : i64
      %c256_i64 = arith.constant 256 : i64
      %c2048_i64 = arith.constant 2048 : i64
      %c256_i64_0 = arith.constant 256 : i64
      %c8_i64_1 = arith.constant 8 : i64
      %c1_i64 = arith.constant 1 : i64
      %c1_i64_2 = arith.constant 1 : i64
      %c2_i64 = arith.constant 2 : i64
      nvvm.griddepcontrol  launch_dependents
      %block_id_x = gpu.block_id  x
      %1 = arith.index_cast %block_id_x : index to i32
      %thread_id_x = gpu.thread_id  x
      %2 = arith.index_cast %thread_id_x : index to i32
      %c2_i32 = arith.constant 2 : i32
      %c0_i32 = arith.constant 0 : i32
      %c128_i32 = arith.constant 128 : i32
      %3 = arith.muli %1, %c128_i32 : i32
      %c1_i32 = arith.constant 1 : i32
      %true = arith.constant true
      %c1_i32_3 = arith.constant 1 : i32
      %c0_i32_4 = arith.constant 0 : i32
      %c8_i32 = arith.constant 8 : i32
      %c8_i32_5 = arith.constant 8 : i32
      %c8_i32_6 = arith.constant 8 : i32
      %c8_i32_7 = arith.constant 8 : i32
      %c0_i64 = arith.constant 0 : i64
      %c256_i32 = arith.constant 256 : i32
      %c0_i64_8 = arith.constant 0 : i64
      %c0_i64_9 = arith.constant 0 : i64
      %c8_i32_10 = arith.constant 8 : i32
      %c32_i32 = arith.constant 32 : i32
      %c0_i64_11 = arith.constant 0 : i64
      %true_12 = arith.constant true
      %c256_i32_13 = arith.constant 256 : i32
      %4 = arith.cmpi slt, %3, %c256_i32_13 : i32
      scf.if %4 {
        %5 = arith.addi %3, %2 : i32
        %c256_i32_14 = arith.constant 256 : i32
        %6 = arith.cmpi slt, %5, %c256_i32_14 : i32
        %c0_i32_15 = arith.constant 0 : i32
        %7 = arith.select %6, %5, %c0_i32_15 : i32
        %8 = arith.divui %7, %c32_i32 : i32
        %9 = arith.muli %8, %c32_i32 : i32
        %10 = arith.subi %7, %9 : i32
        %c8_i32_16 = arith.constant 8 : i32
        %11 = arith.muli %10, %c8_i32_16 : i32
        nvvm.griddepcontrol  wait
        %c256_i32_17 = arith.constant 256 : i32
        %c0_i32_18 = arith.constant 0 : i32
        %c0_i32_19 = arith.constant 0 : i32
        %true_20 = arith.constant true
        %c1_i32_21 = arith.constant 1 : i32
        %c0_i32_22 = arith.constant 0 : i32
        %c8_i32_23 = arith.constant 8 : i32
        %12 = arith.divui %11, %c8_i32_23 : i32
        %c0_i64_24 = arith.constant 0 : i64
        %c4_i32 = arith.constant 4 : i32
        %13 = arith.divui %12, %c4_i32 : i32
        %c1_i32_25 = arith.constant 1 : i32
        %c0_i32_26 = arith.constant 0 : i32
        %c1_i32_27 = arith.constant 1 : i32
        %c0_i32_28 = arith.constant 0 : i32
        %c1_i32_29 = arith.constant 1 : i32
        %c1_i32_30 = arith.constant 1 : i32
        %14 = arith.extsi %13 : i32 to i64
        %c1_i64_31 = arith.constant 1 : i64
        %c0_i64_32 = arith.constant 0 : i64
        %c1_i32_33 = arith.constant 1 : i32
        %15 = arith.extsi %8 : i32 to i64
        %16 = arith.muli %15, %c128_i64 : i64
        %c16_i64 = arith.constant 16 : i64
        %17 = arith.muli %14, %c16_i64 : i64
        %18 = arith.addi %16, %17 : i64
        %c0_i64_34 = arith.constant 0 : i64
        %c0_i64_35 = arith.constant 0 : i64
        %c4_i32_36 = arith.constant 4 : i32
        %19 = arith.divui %12, %c4_i32_36 : i32
        %c1_i32_37 = arith.constant 1 : i32
        %c0_i32_38 = arith.constant 0 : i32
        %c1_i32_39 = arith.constant 1 : i32
        %c0_i32_40 = arith.constant 0 : i32
        %c1_i32_41 = arith.constant 1 : i32
        %c1_i32_42 = arith.constant 1 : i32
        %20 = arith.extsi %19 : i32 to i64
        %c1_i64_43 = arith.constant 1 : i64
        %c0_i64_44 = arith.constant 0 : i64
        %c1_i32_45 = arith.constant 1 : i32
        %21 = arith.extsi %8 : i32 to i64
        %22 = arith.muli %21, %c8_i64 : i64
        %c1_i64_46 = arith.constant 1 : i64
        %23 = arith.addi %22, %20 : i64
        %c0_i64_47 = arith.constant 0 : i64
        %c4_i32_48 = arith.constant 4 : i32
        %24 = arith.remui %12, %c4_i32_48 : i32
        %c8_i32_49 = arith.constant 8 : i32
        %25 = arith.muli %24, %c8_i32_49 : i32
        %c2_i32_50 = arith.constant 2 : i32
        %26 = arith.divui %25, %c2_i32_50 : i32
        %27 = arith.extsi %26 : i32 to i64
        %28 = arith.addi %18, %27 : i64
        %29 = arith.index_cast %28 : i64 to index
        %c0 = arith.constant 0 : index
        %30 = vector.load %arg1[%29] {alignment = 4 : i64} : memref<?xi8>, vector<4xi8>
        %31 = vector.bitcast %30 : vector<4xi8> to vector<1xi32>
        %32 = vector.extract %31[0] : i32 from vector<1xi32>
        %33 = arith.index_cast %23 : i64 to index
        %c0_51 = arith.constant 0 : index
        %34 = vector.load %arg2[%33] {alignment = 1 : i64} : memref<?xi8>, vector<1xi8>
        %35 = vector.extract %34[0] : i8 from vector<1xi8>
        %36 = arith.extui %35 : i8 to i32
        %c8_i32_52 = arith.constant 8 : i32
        %37 = arith.divui %11, %c8_i32_52 : i32
        %c16_i32 = arith.constant 16 : i32
        %38 = arith.divui %37, %c16_i32 : i32
        %c16_i32_53 = arith.constant 16 : i32
        %39 = arith.remui %37, %c16_i32_53 : i32
        %c1_i32_54 = arith.constant 1 : i32
        %c1_i32_55 = arith.constant 1 : i32
        %c16_i32_56 = arith.constant 16 : i32
        %40 = arith.divui %39, %c16_i32_56 : i32
        %41 = arith.addi %38, %40 : i32
        %42 = arith.extsi %41 : i32 to i64
        %c1024_i64 = arith.constant 1024 : i64
        %43 = arith.muli %42, %c1024_i64 : i64
        %c0_i64_57 = arith.constant 0 : i64
        %c1_i32_58 = arith.constant 1 : i32
        %c0_i32_59 = arith.constant 0 : i32
        %c16_i32_60 = arith.constant 16 : i32
        %44 = arith.remui %39, %c16_i32_60 : i32
        %c8_i32_61 = arith.constant 8 : i32
        %45 = arith.muli %44, %c8_i32_61 : i32
        scf.if %6 {
          %c2_i32_62 = arith.constant 2 : i32
          %46 = arith.divui %45, %c2_i32_62 : i32
          %c16_i32_63 = arith.constant 16 : i32
          %47 = arith.divui %46, %c16_i32_63 : i32
          %c8_i32_64 = arith.constant 8 : i32
          %48 = arith.muli %47, %c8_i32_64 : i32
          %49 = arith.addi %48, %8 : i32
          %c1_i32_65 = arith.constant 1 : i32
          %c16_i32_66 = arith.constant 16 : i32
          %50 = arith.muli %49, %c16_i32_66 : i32
          %c16_i32_67 = arith.constant 16 : i32
          %51 = arith.remui %46, %c16_i32_67 : i32
          %52 = arith.addi %50, %51 : i32
          %53 = arith.extsi %52 : i32 to i64
          %54 = arith.addi %43, %53 : i64
          %55 = vector.from_elements %32 : vector<1xi32>
          %56 = vector.bitcast %55 : vector<1xi32> to vector<4xi8>
          %57 = arith.index_cast %54 : i64 to index
          %c0_68 = arith.constant 0 : index
          vector.store %56, %arg0[%57] {alignment = 4 : i64} : memref<?xi8>, vector<4xi8>
          %c32_i32_69 = arith.constant 32 : i32
          %58 = arith.remui %45, %c32_i32_69 : i32
          %c0_i32_70 = arith.constant 0 : i32
          %59 = arith.cmpi eq, %58, %c0_i32_70 : i32
          scf.if %59 {
            %c32_i32_71 = arith.constant 32 : i32
            %60 = arith.remui %8, %c32_i32_71 : i32
            %c16_i32_72 = arith.constant 16 : i32
            %61 = arith.muli %60, %c16_i32_72 : i32
            %c32_i32_73 = arith.constant 32 : i32
            %62 = arith.divui %8, %c32_i32_73 : i32
            %c4_i32_74 = arith.constant 4 : i32
            %63 = arith.muli %62, %c4_i32_74 : i32
            %64 = arith.addi %61, %63 : i32
            %c512_i32 = arith.constant 512 : i32
            %65 = arith.addi %64, %c512_i32 : i32
            %c32_i32_75 = arith.constant 32 : i32
            %66 = arith.divui %45, %c32_i32_75 : i32
            %67 = arith.addi %65, %66 : i32
            %68 = arith.extsi %67 : i32 to i64
            %69 = arith.addi %43, %68 : i64
            %70 = vector.from_elements %35 : vector<1xi8>
            %71 = arith.index_cast %69 : i64 to index
            %c0_76 = arith.constant 0 : index
            vector.store %70, %arg0[%71] {alignment = 1 : i64} : memref<?xi8>, vector<1xi8>
          }
        }
      }
      nvvm.griddepcontrol  wait
      gpu.return
    }
    gpu.func @fp4__product(%arg0: i64, %arg1: i64, %arg2: memref<?xi8>, %arg3: memref<?xi8>, %arg4: memref<?xi8>, %arg5: memref<?xi8>) kernel attributes {bquant_gpu.resident_blocks = 1 : i64, bquant_gpu.shared_bytes = 115840 : i64, known_block_size = array<i32: 288, 1, 1>} {
      %c4_i64 = arith.constant 4 : i64
      %c512_i64 = arith.constant 512 : i64
      %c4_i64_0 = arith.constant 4 : i64
      %c512_i64_1 = arith.constant 512 : i64
      %c4_i64_2 = arith.constant 4 : i64
      %c512_i64_3 = arith.constant 512 : i64
      %c4_i64_4 = arith.constant 4 : i64
      %c512_i64_5 = arith.constant 512 : i64
      %c4_i64_6 = arith.constant 4 : i64
      %c512_i64_7 = arith.constant 512 : i64
      %c4_i64_8 = arith.constant 4 : i64
      %c512_i64_9 = arith.constant 512 : i64
      %c4_i64_10 = arith.constant 4 : i64
      %c512_i64_11 = arith.constant 512 : i64
      %c4_i64_12 = arith.constant 4 : i64
      %c512_i64_13 = arith.constant 512 : i64
      %c1_i64 = arith.constant 1 : i64
      %c8_i64 = arith.constant 8 : i64
      %c1_i64_14 = arith.constant 1 : i64
      %c128_i64 = arith.constant 128 : i64
      %c1_i64_15 = arith.constant 1 : i64
      %c1_i64_16 = arith.constant 1 : i64
      %c8_i64_17 = arith.constant 8 : i64
      %c1_i64_18 = arith.constant 1 : i64
      %c128_i64_19 = arith.constant 128 : i64
      %c1_i64_20 = arith.constant 1 : i64
      %c1_i64_21 = arith.constant 1 : i64
      %c1_i64_22 = arith.constant 1 : i64
      %c8_i64_23 = arith.constant 8 : i64
      %c1_i64_24 = arith.constant 1 : i64
      %c128_i64_25 = arith.constant 128 : i64
      %c1_i64_26 = arith.constant 1 : i64
      %c8_i64_27 = arith.constant 8 : i64
      %c128_i64_28 = arith.constant 128 : i64
      %c128_i64_29 = arith.constant 128 : i64
      %c1_i64_30 = arith.constant 1 : i64
      %c8_i64_31 = arith.constant 8 : i64
      %c1_i64_32 = arith.constant 1 : i64
      %c128_i64_33 = arith.constant 128 : i64
      %c1_i64_34 = arith.constant 1 : i64
      %0 = gpu.dynamic_shared_memory : memref<?xi8, #gpu.address_space<workgroup>>
      %thread_id_x = gpu.thread_id  x
      %1 = arith.index_cast %thread_id_x : index to i32
      %c32_i32 = arith.constant 32 : i32
      %2 = arith.divui %1, %c32_i32 : i32
      %c0_i32 = arith.constant 0 : i32
      %c32_i32_35 = arith.constant 32 : i32
      %shuffleResult, %valid = gpu.shuffle  idx %2, %c0_i32, %c32_i32_35 : i32
      %c32_i32_36 = arith.constant 32 : i32
      %3 = arith.remui %1, %c32_i32_36 : i32
      %c0_i32_37 = arith.constant 0 : i32
      %4 = arith.cmpi eq, %shuffleResult, %c0_i32_37 : i32
      scf.if %4 {
        %c0 = arith.constant 0 : index
        %c256 = arith.constant 256 : index
        %8 = bquant_gpu.address %0[%c256] : memref<?xi8, #gpu.address_space<workgroup>> -> !llvm.ptr<3>
        %c128_i32 = arith.constant 128 : i32
        nvvm.tcgen05.alloc %8, %c128_i32 : !llvm.ptr<3>, i32
        nvvm.tcgen05.relinquish_alloc_permit
      }
      %c0_i32_38 = arith.constant 0 : i32
      %5 = arith.cmpi eq, %3, %c0_i32_38 : i32
      scf.if %5 {
        %c0_i32_39 = arith.constant 0 : i32
        %c4_i32_40 = arith.constant 4 : i32
        %8 = arith.cmpi slt, %shuffleResult, %c4_i32_40 : i32
        scf.if %8 {
          %c8_i32 = arith.constant 8 : i32
          %9 = arith.muli %shuffleResult, %c8_i32 : i32
          %c0_i32_41 = arith.constant 0 : i32
          %c2_i32 = arith.constant 2 : i32
          %10 = arith.remui %shuffleResult, %c2_i32 : i32
          %c0_i32_42 = arith.constant 0 : i32
          %11 = arith.cmpi eq, %10, %c0_i32_42 : i32
          %c1_i32 = arith.constant 1 : i32
          %c128_i32 = arith.constant 128 : i32
          %12 = arith.select %11, %c1_i32, %c128_i32 : i32
          %13 = arith.index_cast %9 : i32 to index
          %c384 = arith.constant 384 : index
          %14 = arith.addi %13, %c384 : index
          %15 = bquant_gpu.address %0[%14] : memref<?xi8, #gpu.address_space<workgroup>> -> !llvm.ptr<3>
          nvvm.mbarrier.init %15, %12 : !llvm.ptr<3>, i32
        }
      }
      nvvm.tcgen05.fence <before>
      %6 = nvvm.elect.sync -> i1
      scf.if %6 {
        %c0_i32_39 = arith.constant 0 : i32
        %c4_i32_40 = arith.constant 4 : i32
        %8 = arith.cmpi slt, %shuffleResult, %c4_i32_40 : i32
        scf.if %8 {
          %c8_i32_43 = arith.constant 8 : i32
          %11 = arith.muli %shuffleResult, %c8_i32_43 : i32
          %c0_i32_44 = arith.constant 0 : i32
          %c2_i32 = arith.constant 2 : i32
          %12 = arith.remui %shuffleResult, %c2_i32 : i32
          %c0_i32_45 = arith.constant 0 : i32
          %13 = arith.cmpi eq, %12, %c0_i32_45 : i32
          %c96_i32 = arith.constant 96 : i32
          %c1_i32 = arith.constant 1 : i32
          %14 = arith.select %13, %c96_i32, %c1_i32 : i32
          %15 = arith.index_cast %11 : i32 to index
          %c0 = arith.constant 0 : index
          %16 = bquant_gpu.address %0[%15] : memref<?xi8, #gpu.address_space<workgroup>> -> !llvm.ptr<3>
          nvvm.mbarrier.init %16, %14 : !llvm.ptr<3>, i32
        }
        %c8_i32 = arith.constant 8 : i32
        %9 = arith.subi %c8_i32, %shuffleResult : i32
        %c0_i32_41 = arith.constant 0 : i32
        %c4_i32_42 = arith.constant 4 : i32
        %10 = arith.cmpi slt, %9, %c4_i32_42 : i32
        scf.if %10 {
          %c8_i32_43 = arith.constant 8 : i32
          %11 = arith.muli %9, %c8_i32_43 : i32
          %c0_i32_44 = arith.constant 0 : i32
          %c2_i32 = arith.constant 2 : i32
          %12 = arith.remui %9, %c2_i32 : i32
          %c0_i32_45 = arith.constant 0 : i32
          %13 = arith.cmpi eq, %12, %c0_i32_45 : i32
          %c1_i32 = arith.constant 1 : i32
          %c1_i32_46 = arith.constant 1 : i32
          %14 = arith.select %13, %c1_i32, %c1_i32_46 : i32
          %15 = arith.index_cast %11 : i32 to index
          %c128 = arith.constant 128 : index
          %16 = arith.addi %15, %c128 : index
          %17 = bquant_gpu.address %0[%16] : memref<?xi8, #gpu.address_space<workgroup>> -> !llvm.ptr<3>
          nvvm.mbarrier.init %17, %14 : !llvm.ptr<3>, i32
        }
      }
      nvvm.fence.proxy {kind = #nvvm.proxy_kind<async.shared>, space = #nvvm.shared_space<cta>}
      gpu.barrier
      %c4_i32 = arith.constant 4 : i32
      %7 = arith.cmpi sge, %shuffleResult, %c4_i32 : i32
      scf.if %7 {
        %c4_i32_39 = arith.constant 4 : i32
        %8 = arith.subi %shuffleResult, %c4_i32_39 : i32
        %c3_i32 = arith.constant 3 : i32
        %9 = arith.cmpi slt, %8, %c3_i32 : i32
        scf.if %9 {
          %c0_i32_42 = arith.constant 0 : i32
          %true = arith.constant true
          %block_id_x = gpu.block_id  x
          %12 = arith.index_cast %block_id_x : index to i32
          %13 = arith.trunci %arg1 : i64 to i32
          %14 = arith.extsi %12 : i32 to i64
          %15 = arith.muli %arg0, %14 : i64
          %16 = arith.minsi %12, %13 : i32
          %17 = arith.extsi %16 : i32 to i64
          %18 = arith.addi %15, %17 : i64
          %19 = arith.cmpi slt, %12, %13 : i32
          %c1_i32 = arith.constant 1 : i32
          %c0_i32_43 = arith.constant 0 : i32
          %20 = arith.select %19, %c1_i32, %c0_i32_43 : i32
          %21 = arith.extsi %20 : i32 to i64
          %22 = arith.addi %arg0, %21 : i64
          %23 = arith.addi %18, %22 : i64
          %c0_i32_44 = arith.constant 0 : i32
          %true_45 = arith.constant true
          %c1_i32_46 = arith.constant 1 : i32
          %c0_i32_47 = arith.constant 0 : i32
          %c1_i32_48 = arith.constant 1 : i32
          %c128_i64_49 = arith.constant 128 : i64
          %24 = arith.muli %23, %c128_i64_49 : i64
          %25 = arith.minsi %24, %c128_i64_33 : i64
          %c1_i32_50 = arith.constant 1 : i32
          %c1_i32_51 = arith.constant 1 : i32
          %c0_i32_52 = arith.constant 0 : i32
          %c8_i32 = arith.constant 8 : i32
          %c8_i32_53 = arith.constant 8 : i32
          %c8_i32_54 = arith.constant 8 : i32
          %c8_i32_55 = arith.constant 8 : i32
          %c0_i64 = arith.constant 0 : i64
          %26 = arith.trunci %18 : i64 to i32
          %c128_i32 = arith.constant 128 : i32
          %27 = arith.muli %26, %c128_i32 : i32
          %28 = arith.trunci %25 : i64 to i32
          %c1_i32_56 = arith.constant 1 : i32
          %c1_i32_57 = arith.constant 1 : i32
          %c0_i32_58 = arith.constant 0 : i32
          %c0_i64_59 = arith.constant 0 : i64
          %c0_i32_60 = arith.constant 0 : i32
          %c0_i64_61 = arith.constant 0 : i64
          %c128_i32_62 = arith.constant 128 : i32
          %29:2 = scf.for %arg6 = %27 to %28 step %c128_i32_62 iter_args(%arg7 = %c0_i32_42, %arg8 = %true) -> (i32, i1)  : i32 {
            %c0_i32_63 = arith.constant 0 : i32
            %c2_i32 = arith.constant 2 : i32
            %30 = arith.remui %arg7, %c2_i32 : i32
            %c16_i32 = arith.constant 16 : i32
            %31 = arith.muli %30, %c16_i32 : i32
            %c0_i32_64 = arith.constant 0 : i32
            %c2_i32_65 = arith.constant 2 : i32
            %32 = arith.cmpi slt, %arg7, %c2_i32_65 : i32
            %c1_i32_66 = arith.constant 1 : i32
            %c0_i32_67 = arith.constant 0 : i32
            %33 = arith.select %32, %c1_i32_66, %c0_i32_67 : i32
            %34 = arith.index_cast %31 : i32 to index
            %c8 = arith.constant 8 : index
            %35 = arith.addi %34, %c8 : index
            bquant_gpu.wait_phase %0[%35], %33 : memref<?xi8, #gpu.address_space<workgroup>>
            %c2_i32_68 = arith.constant 2 : i32
            %36 = arith.remui %arg7, %c2_i32_68 : i32
            %c17408_i32 = arith.constant 17408 : i32
            %37 = arith.muli %36, %c17408_i32 : i32
            %c0_i32_69 = arith.constant 0 : i32
            %38 = scf.if %arg8 -> (i1) {
              %c0_96 = arith.constant 0 : index
              %c8_97 = arith.constant 8 : index
              %59 = bquant_gpu.address %0[%c8_97] : memref<?xi8, #gpu.address_space<workgroup>> -> !llvm.ptr<3>
              %c0_i32_98 = arith.constant 0 : i32
              %60 = nvvm.mbarrier.test.wait %59, %c0_i32_98 : !llvm.ptr<3>, i32 -> i1
              %c-1_i32 = arith.constant -1 : i32
              %61 = nvvm.vote.sync  ballot %c-1_i32, %60 -> i32
              %c0_i32_99 = arith.constant 0 : i32
              %62 = arith.cmpi eq, %61, %c0_i32_99 : i32
              scf.yield %62 : i1
            } else {
              scf.yield %arg8 : i1
            }
            scf.if %38 {
              %c3_i32_96 = arith.constant 3 : i32
              %59 = arith.addi %arg7, %c3_i32_96 : i32
              %c4_i32_97 = arith.constant 4 : i32
              %60 = arith.remui %59, %c4_i32_97 : i32
              %c2_i32_98 = arith.constant 2 : i32
              %61 = arith.remui %60, %c2_i32_98 : i32
              %c16_i32_99 = arith.constant 16 : i32
              %62 = arith.muli %61, %c16_i32_99 : i32
              %c0_i32_100 = arith.constant 0 : i32
              %c2_i32_101 = arith.constant 2 : i32
              %63 = arith.cmpi sge, %60, %c2_i32_101 : i32
              %c1_i32_102 = arith.constant 1 : i32
              %c0_i32_103 = arith.constant 0 : i32
              %64 = arith.select %63, %c1_i32_102, %c0_i32_103 : i32
              %65 = arith.index_cast %62 : i32 to index
              %c0_104 = arith.constant 0 : index
              bquant_gpu.wait_phase %0[%65], %64 : memref<?xi8, #gpu.address_space<workgroup>>
              %c2_i32_105 = arith.constant 2 : i32
              %66 = arith.remui %60, %c2_i32_105 : i32
              %c17408_i32_106 = arith.constant 17408 : i32
              %67 = arith.muli %66, %c17408_i32_106 : i32
              %c0_i32_107 = arith.constant 0 : i32
            }
            %c2_i32_70 = arith.constant 2 : i32
            %39 = arith.remui %arg7, %c2_i32_70 : i32
            %c16_i32_71 = arith.constant 16 : i32
            %40 = arith.muli %39, %c16_i32_71 : i32
            %c0_i32_72 = arith.constant 0 : i32
            %c1_i32_73 = arith.constant 1 : i32
            %c0_i32_74 = arith.constant 0 : i32
            %c32_i32_75 = arith.constant 32 : i32
            %c8_i32_76 = arith.constant 8 : i32
            %41 = arith.divui %3, %c8_i32_76 : i32
            %c16_i32_77 = arith.constant 16 : i32
            %42 = arith.muli %41, %c16_i32_77 : i32
            %c8_i32_78 = arith.constant 8 : i32
            %43 = arith.subi %28, %arg6 : i32
            %c128_i32_79 = arith.constant 128 : i32
            %44 = arith.minsi %43, %c128_i32_79 : i32
            %c1_i32_80 = arith.constant 1 : i32
            %c8_i32_81 = arith.constant 8 : i32
            %45 = arith.muli %8, %c8_i32_81 : i32
            %c8_i32_82 = arith.constant 8 : i32
            %46 = arith.remui %3, %c8_i32_82 : i32
            %47 = arith.addi %45, %46 : i32
            %c24_i32 = arith.constant 24 : i32
            scf.for %arg9 = %47 to %44 step %c24_i32  : i32 {
              %59 = arith.addi %arg6, %arg9 : i32
              %60 = arith.cmpi slt, %59, %28 : i32
              %c256_i32 = arith.constant 256 : i32
              %c32_i32_96 = arith.constant 32 : i32
              %c8_i32_97 = arith.constant 8 : i32
              %c16_i32_98 = arith.constant 16 : i32
              %c128_i32_99 = arith.constant 128 : i32
              %c0_i32_100 = arith.constant 0 : i32
              %c1_i32_101 = arith.constant 1 : i32
              %c0_i32_102 = arith.constant 0 : i32
              %c16_i32_103 = arith.constant 16 : i32
              %61 = arith.divui %42, %c16_i32_103 : i32
              %c1_i32_104 = arith.constant 1 : i32
              %c0_i32_105 = arith.constant 0 : i32
              %c1_i32_106 = arith.constant 1 : i32
              %c0_i32_107 = arith.constant 0 : i32
              %c1_i32_108 = arith.constant 1 : i32
              %c1_i32_109 = arith.constant 1 : i32
              %62 = arith.extsi %61 : i32 to i64
              %c1_i64_110 = arith.constant 1 : i64
              %c0_i64_111 = arith.constant 0 : i64
              %c1_i32_112 = arith.constant 1 : i32
              %63 = arith.extsi %59 : i32 to i64
              %64 = arith.muli %63, %c128_i64_29 : i64
              %c16_i64 = arith.constant 16 : i64
              %65 = arith.muli %62, %c16_i64 : i64
              %66 = arith.addi %64, %65 : i64
              %c0_i64_113 = arith.constant 0 : i64
              %c16_i32_114 = arith.constant 16 : i32
              %67 = arith.remui %42, %c16_i32_114 : i32
              %68 = arith.extsi %67 : i32 to i64
              %69 = arith.addi %66, %68 : i64
              %c16_i32_115 = arith.constant 16 : i32
              %70 = arith.divui %42, %c16_i32_115 : i32
              %c128_i32_116 = arith.constant 128 : i32
              %71 = arith.muli %70, %c128_i32_116 : i32
              %72 = arith.addi %71, %arg9 : i32
              %c16_i32_117 = arith.constant 16 : i32
              %73 = arith.muli %72, %c16_i32_117 : i32
              %c16_i32_118 = arith.constant 16 : i32
              %74 = arith.remui %42, %c16_i32_118 : i32
              %75 = arith.addi %73, %74 : i32
              %76 = arith.addi %37, %75 : i32
              %77 = arith.subi %c128_i32_99, %42 : i32
              %c0_i32_119 = arith.constant 0 : i32
              %78 = arith.cmpi sgt, %77, %c0_i32_119 : i32
              %79 = arith.andi %60, %78 : i1
              scf.if %79 {
                %99 = arith.index_cast %76 : i32 to index
                %c4608 = arith.constant 4608 : index
                %100 = arith.addi %99, %c4608 : index
                %101 = bquant_gpu.address %0[%100] : memref<?xi8, #gpu.address_space<workgroup>> -> !llvm.ptr<3>
                %102 = arith.index_cast %69 : i64 to index
                %c0_140 = arith.constant 0 : index
                %103 = bquant_gpu.address %arg2[%102] : memref<?xi8> -> !llvm.ptr<1>
                nvvm.cp.async.shared.global %101, %103, 16, cache =  cg : !llvm.ptr<3>, !llvm.ptr<1>
              }
              %c0_i32_120 = arith.constant 0 : i32
              %c1_i32_121 = arith.constant 1 : i32
              %c0_i32_122 = arith.constant 0 : i32
              %c16_i32_123 = arith.constant 16 : i32
              %80 = arith.divui %42, %c16_i32_123 : i32
              %c1_i32_124 = arith.constant 1 : i32
              %c0_i32_125 = arith.constant 0 : i32
              %c1_i32_126 = arith.constant 1 : i32
              %c0_i32_127 = arith.constant 0 : i32
              %c1_i32_128 = arith.constant 1 : i32
              %c1_i32_129 = arith.constant 1 : i32
              %81 = arith.extsi %80 : i32 to i64
              %c1_i64_130 = arith.constant 1 : i64
              %c0_i64_131 = arith.constant 0 : i64
              %c1_i32_132 = arith.constant 1 : i32
              %82 = arith.extsi %59 : i32 to i64
              %83 = arith.muli %82, %c128_i64_28 : i64
              %c16_i64_133 = arith.constant 16 : i64
              %84 = arith.muli %81, %c16_i64_133 : i64
              %85 = arith.addi %83, %84 : i64
              %c0_i64_134 = arith.constant 0 : i64
              %c16_i32_135 = arith.constant 16 : i32
              %86 = arith.remui %42, %c16_i32_135 : i32
              %87 = arith.extsi %86 : i32 to i64
              %88 = arith.addi %85, %87 : i64
              %c16_i32_136 = arith.constant 16 : i32
              %89 = arith.divui %42, %c16_i32_136 : i32
              %c128_i32_137 = arith.constant 128 : i32
              %90 = arith.muli %89, %c128_i32_137 : i32
              %91 = arith.addi %90, %arg9 : i32
              %c16_i32_138 = arith.constant 16 : i32
              %92 = arith.muli %91, %c16_i32_138 : i32
              %c16_i32_139 = arith.constant 16 : i32
              %93 = arith.remui %42, %c16_i32_139 : i32
              %94 = arith.addi %92, %93 : i32
              %95 = arith.addi %37, %94 : i32
              %96 = arith.subi %c128_i32_99, %42 : i32
              %c64_i32 = arith.constant 64 : i32
              %97 = arith.cmpi sgt, %96, %c64_i32 : i32
              %98 = arith.andi %60, %97 : i1
              scf.if %98 {
                %99 = arith.index_cast %95 : i32 to index
                %c12800 = arith.constant 12800 : index
                %100 = arith.addi %99, %c12800 : index
                %101 = bquant_gpu.address %0[%100] : memref<?xi8, #gpu.address_space<workgroup>> -> !llvm.ptr<3>
                %102 = arith.index_cast %88 : i64 to index
                %c64 = arith.constant 64 : index
                %103 = arith.addi %102, %c64 : index
                %104 = bquant_gpu.address %arg2[%103] : memref<?xi8> -> !llvm.ptr<1>
                nvvm.cp.async.shared.global %101, %104, 16, cache =  cg : !llvm.ptr<3>, !llvm.ptr<1>
              }
            }
            %c1_i32_83 = arith.constant 1 : i32
            %c0_i32_84 = arith.constant 0 : i32
            %c32_i32_85 = arith.constant 32 : i32
            %c8_i32_86 = arith.constant 8 : i32
            %48 = arith.divui %3, %c8_i32_86 : i32
            %c4_i32_87 = arith.constant 4 : i32
            %49 = arith.muli %48, %c4_i32_87 : i32
            %c8_i32_88 = arith.constant 8 : i32
            %50 = arith.subi %28, %arg6 : i32
            %c128_i32_89 = arith.constant 128 : i32
            %51 = arith.minsi %50, %c128_i32_89 : i32
            %c1_i32_90 = arith.constant 1 : i32
            %c8_i32_91 = arith.constant 8 : i32
            %52 = arith.muli %8, %c8_i32_91 : i32
            %c8_i32_92 = arith.constant 8 : i32
            %53 = arith.remui %3, %c8_i32_92 : i32
            %54 = arith.addi %52, %53 : i32
            %c24_i32_93 = arith.constant 24 : i32
            scf.for %arg9 = %54 to %51 step %c24_i32_93  : i32 {
              %59 = arith.addi %arg6, %arg9 : i32
              %60 = arith.cmpi slt, %59, %28 : i32
              %c256_i32 = arith.constant 256 : i32
              %c32_i32_96 = arith.constant 32 : i32
              %c8_i32_97 = arith.constant 8 : i32
              %c1_i32_98 = arith.constant 1 : i32
              %c8_i32_99 = arith.constant 8 : i32
              %c0_i32_100 = arith.constant 0 : i32
              %c0_i32_101 = arith.constant 0 : i32
              %c8_i32_102 = arith.constant 8 : i32
              %61 = arith.cmpi slt, %49, %c8_i32_102 : i32
              %62 = arith.andi %60, %61 : i1
              scf.if %62 {
                %c0_i32_103 = arith.constant 0 : i32
                %63 = arith.subi %c8_i32_99, %49 : i32
                %c4_i32_104 = arith.constant 4 : i32
                %64 = arith.minsi %63, %c4_i32_104 : i32
                %c0_i32_105 = arith.constant 0 : i32
                %65 = arith.maxsi %64, %c0_i32_105 : i32
                %c0_i32_106 = arith.constant 0 : i32
                %66 = arith.cmpi sgt, %65, %c0_i32_106 : i32
                %c0_i32_107 = arith.constant 0 : i32
                %67 = arith.select %66, %49, %c0_i32_107 : i32
                %c1_i32_108 = arith.constant 1 : i32
                %c0_i32_109 = arith.constant 0 : i32
                %c1_i32_110 = arith.constant 1 : i32
                %c1_i32_111 = arith.constant 1 : i32
                %c0_i32_112 = arith.constant 0 : i32
                %c1_i32_113 = arith.constant 1 : i32
                %c0_i32_114 = arith.constant 0 : i32
                %c1_i32_115 = arith.constant 1 : i32
                %c1_i32_116 = arith.constant 1 : i32
                %68 = arith.extsi %67 : i32 to i64
                %c1_i64_117 = arith.constant 1 : i64
                %c0_i64_118 = arith.constant 0 : i64
                %c1_i32_119 = arith.constant 1 : i32
                %69 = arith.extsi %59 : i32 to i64
                %70 = arith.muli %69, %c8_i64_27 : i64
                %c1_i64_120 = arith.constant 1 : i64
                %71 = arith.addi %70, %68 : i64
                %c0_i64_121 = arith.constant 0 : i64
                %c1_i32_122 = arith.constant 1 : i32
                %c0_i32_123 = arith.constant 0 : i32
                %c4_i32_124 = arith.constant 4 : i32
                %72 = arith.divui %49, %c4_i32_124 : i32
                %c512_i32 = arith.constant 512 : i32
                %73 = arith.muli %72, %c512_i32 : i32
                %c32_i32_125 = arith.constant 32 : i32
                %74 = arith.remui %arg9, %c32_i32_125 : i32
                %c16_i32_126 = arith.constant 16 : i32
                %75 = arith.muli %74, %c16_i32_126 : i32
                %c32_i32_127 = arith.constant 32 : i32
                %76 = arith.divui %arg9, %c32_i32_127 : i32
                %c4_i32_128 = arith.constant 4 : i32
                %77 = arith.muli %76, %c4_i32_128 : i32
                %78 = arith.addi %75, %77 : i32
                %79 = arith.addi %73, %78 : i32
                %c4_i32_129 = arith.constant 4 : i32
                %80 = arith.remui %49, %c4_i32_129 : i32
                %81 = arith.addi %79, %80 : i32
                %82 = arith.addi %37, %81 : i32
                %83 = arith.index_cast %82 : i32 to index
                %c20992 = arith.constant 20992 : index
                %84 = arith.addi %83, %c20992 : index
                %85 = bquant_gpu.address %0[%84] : memref<?xi8, #gpu.address_space<workgroup>> -> !llvm.ptr<3>
                %86 = arith.index_cast %71 : i64 to index
                %c0_130 = arith.constant 0 : index
                %87 = bquant_gpu.address %arg3[%86] : memref<?xi8> -> !llvm.ptr<1>
                nvvm.cp.async.shared.global %85, %87, 4, cache =  ca, %65 : !llvm.ptr<3>, !llvm.ptr<1>, i32
              }
            }
            %55 = arith.index_cast %40 : i32 to index
            %c0 = arith.constant 0 : index
            %56 = bquant_gpu.address %0[%55] : memref<?xi8, #gpu.address_space<workgroup>> -> !llvm.ptr<3>
            nvvm.cp.async.mbarrier.arrive %56 {noinc = true} : !llvm.ptr<3>
            %c1_i32_94 = arith.constant 1 : i32
            %57 = arith.addi %arg7, %c1_i32_94 : i32
            %c4_i32_95 = arith.constant 4 : i32
            %58 = arith.remui %57, %c4_i32_95 : i32
            scf.yield %58, %38 : i32, i1
          }
          nvvm.cp.async.commit.group
          nvvm.cp.async.wait.group 0
        }
        %c3_i32_40 = arith.constant 3 : i32
        %10 = arith.cmpi eq, %8, %c3_i32_40 : i32
        scf.if %10 {
          %12 = nvvm.elect.sync -> i1
          scf.if %12 {
            %c0_i32_42 = arith.constant 0 : i32
            %block_id_x = gpu.block_id  x
            %13 = arith.index_cast %block_id_x : index to i32
            %14 = arith.trunci %arg1 : i64 to i32
            %15 = arith.extsi %13 : i32 to i64
            %16 = arith.muli %arg0, %15 : i64
            %17 = arith.minsi %13, %14 : i32
            %18 = arith.extsi %17 : i32 to i64
            %19 = arith.addi %16, %18 : i64
            %20 = arith.cmpi slt, %13, %14 : i32
            %c1_i32 = arith.constant 1 : i32
            %c0_i32_43 = arith.constant 0 : i32
            %21 = arith.select %20, %c1_i32, %c0_i32_43 : i32
            %22 = arith.extsi %21 : i32 to i64
            %23 = arith.addi %arg0, %22 : i64
            %24 = arith.addi %19, %23 : i64
            %c0_i32_44 = arith.constant 0 : i32
            %true = arith.constant true
            %c1_i32_45 = arith.constant 1 : i32
            %c0_i32_46 = arith.constant 0 : i32
            %c1_i32_47 = arith.constant 1 : i32
            %c128_i64_48 = arith.constant 128 : i64
            %25 = arith.muli %24, %c128_i64_48 : i64
            %26 = arith.minsi %25, %c128_i64_25 : i64
            %c1_i32_49 = arith.constant 1 : i32
            %c1_i32_50 = arith.constant 1 : i32
            %c0_i32_51 = arith.constant 0 : i32
            %c8_i32 = arith.constant 8 : i32
            %c8_i32_52 = arith.constant 8 : i32
            %c8_i32_53 = arith.constant 8 : i32
            %c8_i32_54 = arith.constant 8 : i32
            %c0_i64 = arith.constant 0 : i64
            %27 = arith.trunci %19 : i64 to i32
            %c128_i32 = arith.constant 128 : i32
            %28 = arith.muli %27, %c128_i32 : i32
            %29 = arith.trunci %26 : i64 to i32
            %c1_i32_55 = arith.constant 1 : i32
            %c1_i32_56 = arith.constant 1 : i32
            %c128_i32_57 = arith.constant 128 : i32
            %30 = scf.for %arg6 = %28 to %29 step %c128_i32_57 iter_args(%arg7 = %c0_i32_42) -> (i32)  : i32 {
              %c0_i32_58 = arith.constant 0 : i32
              %c0_i64_59 = arith.constant 0 : i64
              %c0_i64_60 = arith.constant 0 : i64
              %c2048_i64 = arith.constant 2048 : i64
              %c256_i32 = arith.constant 256 : i32
              %c127_i32 = arith.constant 127 : i32
              %c383_i32 = arith.constant 383 : i32
              %c128_i32_61 = arith.constant 128 : i32
              %c2_i32 = arith.constant 2 : i32
              %c1_i32_62 = arith.constant 1 : i32
              %c2_i32_63 = arith.constant 2 : i32
              %c1024_i32 = arith.constant 1024 : i32
              %c2048_i32 = arith.constant 2048 : i32
              %c2_i32_64 = arith.constant 2 : i32
              %31 = arith.remui %arg7, %c2_i32_64 : i32
              %c16_i32 = arith.constant 16 : i32
              %32 = arith.muli %31, %c16_i32 : i32
              %c0_i32_65 = arith.constant 0 : i32
              %c2_i32_66 = arith.constant 2 : i32
              %33 = arith.cmpi slt, %arg7, %c2_i32_66 : i32
              %c1_i32_67 = arith.constant 1 : i32
              %c0_i32_68 = arith.constant 0 : i32
              %34 = arith.select %33, %c1_i32_67, %c0_i32_68 : i32
              %35 = arith.index_cast %32 : i32 to index
              %c136 = arith.constant 136 : index
              %36 = arith.addi %35, %c136 : index
              bquant_gpu.wait_phase %0[%36], %34 : memref<?xi8, #gpu.address_space<workgroup>>
              %c2_i32_69 = arith.constant 2 : i32
              %37 = arith.remui %arg7, %c2_i32_69 : i32
              %c2048_i32_70 = arith.constant 2048 : i32
              %38 = arith.muli %37, %c2048_i32_70 : i32
              %c0_i32_71 = arith.constant 0 : i32
              %c2_i32_72 = arith.constant 2 : i32
              %39 = arith.remui %arg7, %c2_i32_72 : i32
              %c16_i32_73 = arith.constant 16 : i32
              %40 = arith.muli %39, %c16_i32_73 : i32
              %c0_i32_74 = arith.constant 0 : i32
              %c0_i32_75 = arith.constant 0 : i32
              %41 = arith.cmpi eq, %arg7, %c0_i32_75 : i32
              scf.if %41 {
                nvvm.griddepcontrol  wait
              }
              %42 = arith.index_cast %40 : i32 to index
              %c128 = arith.constant 128 : index
              %43 = arith.addi %42, %c128 : index
              %44 = bquant_gpu.address %0[%43] : memref<?xi8, #gpu.address_space<workgroup>> -> !llvm.ptr<3>
              nvvm.mbarrier.arrive.expect_tx %44, %c2048_i32 : !llvm.ptr<3>, i32
              %45 = arith.index_cast %38 : i32 to index
              %c512 = arith.constant 512 : index
              %46 = arith.addi %45, %c512 : index
              %47 = bquant_gpu.address %0[%46] : memref<?xi8, #gpu.address_space<workgroup>> -> !llvm.ptr<3>
              %c0 = arith.constant 0 : index
              %c0_76 = arith.constant 0 : index
              %48 = bquant_gpu.address %arg4[%c0_76] : memref<?xi8> -> !llvm.ptr<1>
              %49 = arith.index_cast %40 : i32 to index
              %c128_77 = arith.constant 128 : index
              %50 = arith.addi %49, %c128_77 : index
              %51 = bquant_gpu.address %0[%50] : memref<?xi8, #gpu.address_space<workgroup>> -> !llvm.ptr<3>
              nvvm.cp.async.bulk.shared.cluster.global %47, %48, %51, %c2048_i32 : !llvm.ptr<3>, <1>
              %c1_i32_78 = arith.constant 1 : i32
              %52 = arith.addi %arg7, %c1_i32_78 : i32
              %c4_i32_79 = arith.constant 4 : i32
              %53 = arith.remui %52, %c4_i32_79 : i32
              scf.yield %53 : i32
            }
          }
        }
        %c3_i32_41 = arith.constant 3 : i32
        %11 = arith.cmpi sgt, %8, %c3_i32_41 : i32
        scf.if %11 {
          %12 = nvvm.elect.sync -> i1
          scf.if %12 {
            nvvm.tcgen05.fence <after>
            %c0 = arith.constant 0 : index
            %c256 = arith.constant 256 : index
            %13 = vector.load %0[%c256] {alignment = 4 : i64} : memref<?xi8, #gpu.address_space<workgroup>>, vector<4xi8>
            %14 = vector.bitcast %13 : vector<4xi8> to vector<1xi32>
            %15 = vector.extract %14[0] : i32 from vector<1xi32>
            %c0_i32_42 = arith.constant 0 : i32
            %c0_i32_43 = arith.constant 0 : i32
            %block_id_x = gpu.block_id  x
            %16 = arith.index_cast %block_id_x : index to i32
            %17 = arith.trunci %arg1 : i64 to i32
            %18 = arith.extsi %16 : i32 to i64
            %19 = arith.muli %arg0, %18 : i64
            %20 = arith.minsi %16, %17 : i32
            %21 = arith.extsi %20 : i32 to i64
            %22 = arith.addi %19, %21 : i64
            %23 = arith.cmpi slt, %16, %17 : i32
            %c1_i32 = arith.constant 1 : i32
            %c0_i32_44 = arith.constant 0 : i32
            %24 = arith.select %23, %c1_i32, %c0_i32_44 : i32
            %25 = arith.extsi %24 : i32 to i64
            %26 = arith.addi %arg0, %25 : i64
            %27 = arith.addi %22, %26 : i64
            %c0_i32_45 = arith.constant 0 : i32
            %true = arith.constant true
            %c1_i32_46 = arith.constant 1 : i32
            %c0_i32_47 = arith.constant 0 : i32
            %c1_i32_48 = arith.constant 1 : i32
            %c128_i64_49 = arith.constant 128 : i64
            %28 = arith.muli %27, %c128_i64_49 : i64
            %29 = arith.minsi %28, %c128_i64_19 : i64
            %c1_i32_50 = arith.constant 1 : i32
            %c1_i32_51 = arith.constant 1 : i32
            %c0_i32_52 = arith.constant 0 : i32
            %c8_i32 = arith.constant 8 : i32
            %c8_i32_53 = arith.constant 8 : i32
            %c8_i32_54 = arith.constant 8 : i32
            %c8_i32_55 = arith.constant 8 : i32
            %c0_i64 = arith.constant 0 : i64
            %30 = arith.trunci %22 : i64 to i32
            %c128_i32 = arith.constant 128 : i32
            %31 = arith.muli %30, %c128_i32 : i32
            %32 = arith.trunci %29 : i64 to i32
            %c1_i32_56 = arith.constant 1 : i32
            %c1_i32_57 = arith.constant 1 : i32
            %c128_i32_58 = arith.constant 128 : i32
            %33:2 = scf.for %arg6 = %31 to %32 step %c128_i32_58 iter_args(%arg7 = %c0_i32_42, %arg8 = %c0_i32_43) -> (i32, i32)  : i32 {
              %c2_i32 = arith.constant 2 : i32
              %34 = arith.remui %arg8, %c2_i32 : i32
              %c16_i32 = arith.constant 16 : i32
              %35 = arith.muli %34, %c16_i32 : i32
              %c0_i32_59 = arith.constant 0 : i32
              %c2_i32_60 = arith.constant 2 : i32
              %36 = arith.cmpi slt, %arg8, %c2_i32_60 : i32
              %c1_i32_61 = arith.constant 1 : i32
              %c0_i32_62 = arith.constant 0 : i32
              %37 = arith.select %36, %c1_i32_61, %c0_i32_62 : i32
              %38 = arith.index_cast %35 : i32 to index
              %c392 = arith.constant 392 : index
              %39 = arith.addi %38, %c392 : index
              bquant_gpu.wait_phase %0[%39], %37 : memref<?xi8, #gpu.address_space<workgroup>>
              %c2_i32_63 = arith.constant 2 : i32
              %40 = arith.remui %arg8, %c2_i32_63 : i32
              %c0_i32_64 = arith.constant 0 : i32
              %c0_i32_65 = arith.constant 0 : i32
              %true_66 = arith.constant true
              %c2_i32_67 = arith.constant 2 : i32
              %41 = arith.remui %arg7, %c2_i32_67 : i32
              %c16_i32_68 = arith.constant 16 : i32
              %42 = arith.muli %41, %c16_i32_68 : i32
              %c0_i32_69 = arith.constant 0 : i32
              %c2_i32_70 = arith.constant 2 : i32
              %43 = arith.cmpi sge, %arg7, %c2_i32_70 : i32
              %c1_i32_71 = arith.constant 1 : i32
              %c0_i32_72 = arith.constant 0 : i32
              %44 = arith.select %43, %c1_i32_71, %c0_i32_72 : i32
              %45 = arith.index_cast %42 : i32 to index
              %c0_73 = arith.constant 0 : index
              bquant_gpu.wait_phase %0[%45], %44 : memref<?xi8, #gpu.address_space<workgroup>>
              %c2_i32_74 = arith.constant 2 : i32
              %46 = arith.remui %arg7, %c2_i32_74 : i32
              %c17408_i32 = arith.constant 17408 : i32
              %47 = arith.muli %46, %c17408_i32 : i32
              %c0_i32_75 = arith.constant 0 : i32
              %c2_i32_76 = arith.constant 2 : i32
              %48 = arith.remui %arg7, %c2_i32_76 : i32
              %c16_i32_77 = arith.constant 16 : i32
              %49 = arith.muli %48, %c16_i32_77 : i32
              %c0_i32_78 = arith.constant 0 : i32
              %c2_i32_79 = arith.constant 2 : i32
              %50 = arith.cmpi sge, %arg7, %c2_i32_79 : i32
              %c1_i32_80 = arith.constant 1 : i32
              %c0_i32_81 = arith.constant 0 : i32
              %51 = arith.select %50, %c1_i32_80, %c0_i32_81 : i32
              %52 = arith.index_cast %49 : i32 to index
              %c128 = arith.constant 128 : index
              %53 = arith.addi %52, %c128 : index
              bquant_gpu.wait_phase %0[%53], %51 : memref<?xi8, #gpu.address_space<workgroup>>
              %c2_i32_82 = arith.constant 2 : i32
              %54 = arith.remui %arg7, %c2_i32_82 : i32
              %c2048_i32 = arith.constant 2048 : i32
              %55 = arith.muli %54, %c2048_i32 : i32
              %c0_i32_83 = arith.constant 0 : i32
              nvvm.fence.proxy {kind = #nvvm.proxy_kind<async.shared>, space = #nvvm.shared_space<cta>}
              nvvm.tcgen05.fence <after>
              %c64_i32 = arith.constant 64 : i32
              %56 = arith.addi %15, %c64_i32 : i32
              %c2_i32_84 = arith.constant 2 : i32
              %57 = arith.remui %arg7, %c2_i32_84 : i32
              %c16_i32_85 = arith.constant 16 : i32
              %58 = arith.muli %57, %c16_i32_85 : i32
              %59 = arith.addi %56, %58 : i32
              %c256_i32 = arith.constant 256 : i32
              %c127_i32 = arith.constant 127 : i32
              %c383_i32 = arith.constant 383 : i32
              %c128_i32_86 = arith.constant 128 : i32
              %c2_i32_87 = arith.constant 2 : i32
              %c1_i32_88 = arith.constant 1 : i32
              %c2_i32_89 = arith.constant 2 : i32
              %c0_i32_90 = arith.constant 0 : i32
              %c1_i32_91 = arith.constant 1 : i32
              scf.for %arg9 = %c0_i32_90 to %c2_i32_89 step %c1_i32_91  : i32 {
                %c1024_i32 = arith.constant 1024 : i32
                %79 = arith.muli %arg9, %c1024_i32 : i32
                %80 = arith.addi %55, %79 : i32
                %c8_i32_105 = arith.constant 8 : i32
                %81 = arith.muli %arg9, %c8_i32_105 : i32
                %82 = arith.addi %59, %81 : i32
                %83 = arith.index_cast %80 : i32 to index
                %c1024 = arith.constant 1024 : index
                %84 = arith.addi %83, %c1024 : index
                %85 = bquant_gpu.address %0[%84] : memref<?xi8, #gpu.address_space<workgroup>> -> !llvm.ptr<3>
                %86 = llvm.ptrtoint %85 : !llvm.ptr<3> to i32
                %c4_i32_106 = arith.constant 4 : i32
                %87 = arith.shrui %86, %c4_i32_106 : i32
                %c16383_i32 = arith.constant 16383 : i32
                %88 = arith.andi %87, %c16383_i32 : i32
                %c0_i32_107 = arith.constant 0 : i32
                %89 = arith.extui %88 : i32 to i64
                %c34359738368_i64 = arith.constant 34359738368 : i64
                %90 = arith.ori %89, %c34359738368_i64 : i64
                %c70368744177664_i64 = arith.constant 70368744177664 : i64
                %91 = arith.ori %90, %c70368744177664_i64 : i64
                %92 = llvm.inttoptr %82 : i32 to !llvm.ptr<6>
                nvvm.tcgen05.cp %92, %91 {multicast = #nvvm.tcgen05_cp_multicast<warpx4>, shape = #nvvm.tcgen05_cp_shape<shape_32x128b>}
                %c4_i32_108 = arith.constant 4 : i32
                %93 = arith.addi %82, %c4_i32_108 : i32
                %c512_i32 = arith.constant 512 : i32
                %94 = arith.muli %arg9, %c512_i32 : i32
                %95 = arith.addi %47, %94 : i32
                %96 = arith.index_cast %95 : i32 to index
                %c20992 = arith.constant 20992 : index
                %97 = arith.addi %96, %c20992 : index
                %98 = bquant_gpu.address %0[%97] : memref<?xi8, #gpu.address_space<workgroup>> -> !llvm.ptr<3>
                %99 = llvm.ptrtoint %98 : !llvm.ptr<3> to i32
                %c4_i32_109 = arith.constant 4 : i32
                %100 = arith.shrui %99, %c4_i32_109 : i32
                %c16383_i32_110 = arith.constant 16383 : i32
                %101 = arith.andi %100, %c16383_i32_110 : i32
                %c0_i32_111 = arith.constant 0 : i32
                %102 = arith.extui %101 : i32 to i64
                %c34359738368_i64_112 = arith.constant 34359738368 : i64
                %103 = arith.ori %102, %c34359738368_i64_112 : i64
                %c70368744177664_i64_113 = arith.constant 70368744177664 : i64
                %104 = arith.ori %103, %c70368744177664_i64_113 : i64
                %105 = llvm.inttoptr %93 : i32 to !llvm.ptr<6>
                nvvm.tcgen05.cp %105, %104 {multicast = #nvvm.tcgen05_cp_multicast<warpx4>, shape = #nvvm.tcgen05_cp_shape<shape_32x128b>}
                %c8192_i32 = arith.constant 8192 : i32
                %106 = arith.muli %arg9, %c8192_i32 : i32
                %107 = arith.addi %47, %106 : i32
                %108 = arith.index_cast %107 : i32 to index
                %c4608 = arith.constant 4608 : index
                %109 = arith.addi %108, %c4608 : index
                %110 = bquant_gpu.address %0[%109] : memref<?xi8, #gpu.address_space<workgroup>> -> !llvm.ptr<3>
                %111 = llvm.ptrtoint %110 : !llvm.ptr<3> to i32
                %c4_i32_114 = arith.constant 4 : i32
                %112 = arith.shrui %111, %c4_i32_114 : i32
                %c16383_i32_115 = arith.constant 16383 : i32
                %113 = arith.andi %112, %c16383_i32_115 : i32
                %c8388608_i32 = arith.constant 8388608 : i32
                %114 = arith.ori %113, %c8388608_i32 : i32
                %115 = arith.extui %114 : i32 to i64
                %c34359738368_i64_116 = arith.constant 34359738368 : i64
                %116 = arith.ori %115, %c34359738368_i64_116 : i64
                %117 = arith.index_cast %80 : i32 to index
                %c512 = arith.constant 512 : index
                %118 = arith.addi %117, %c512 : index
                %119 = bquant_gpu.address %0[%118] : memref<?xi8, #gpu.address_space<workgroup>> -> !llvm.ptr<3>
                %120 = llvm.ptrtoint %119 : !llvm.ptr<3> to i32
                %c4_i32_117 = arith.constant 4 : i32
                %121 = arith.shrui %120, %c4_i32_117 : i32
                %c16383_i32_118 = arith.constant 16383 : i32
                %122 = arith.andi %121, %c16383_i32_118 : i32
                %c524288_i32 = arith.constant 524288 : i32
                %123 = arith.ori %122, %c524288_i32 : i32
                %124 = arith.extui %123 : i32 to i64
                %c34359738368_i64_119 = arith.constant 34359738368 : i64
                %125 = arith.ori %124, %c34359738368_i64_119 : i64
                %c2_i32_120 = arith.constant 2 : i32
                %126 = arith.remui %arg8, %c2_i32_120 : i32
                %c1_i32_121 = arith.constant 1 : i32
                %c0_i32_122 = arith.constant 0 : i32
                %c32_i32_123 = arith.constant 32 : i32
                %127 = arith.muli %126, %c32_i32_123 : i32
                %128 = arith.addi %15, %127 : i32
                %true_124 = arith.constant true
                %false = arith.constant false
                %c0_i32_125 = arith.constant 0 : i32
                %c0_i32_126 = arith.constant 0 : i32
                %129 = arith.cmpi sgt, %arg9, %c0_i32_126 : i32
                %c70368744177664_i64_127 = arith.constant 70368744177664 : i64
                %130 = arith.ori %116, %c70368744177664_i64_127 : i64
                %c70368744177664_i64_128 = arith.constant 70368744177664 : i64
                %131 = arith.ori %125, %c70368744177664_i64_128 : i64
                bquant_gpu.scaled_mma_async %130 * %93, %131 * %82, %128, %129 {columns = 8 : i64, first_byte = 0 : i64, scale_type = f8E8M0FNU}
                %c8192_i32_129 = arith.constant 8192 : i32
                %132 = arith.muli %arg9, %c8192_i32_129 : i32
                %133 = arith.addi %47, %132 : i32
                %134 = arith.index_cast %133 : i32 to index
                %c8704 = arith.constant 8704 : index
                %135 = arith.addi %134, %c8704 : index
                %136 = bquant_gpu.address %0[%135] : memref<?xi8, #gpu.address_space<workgroup>> -> !llvm.ptr<3>
                %137 = llvm.ptrtoint %136 : !llvm.ptr<3> to i32
                %c4_i32_130 = arith.constant 4 : i32
                %138 = arith.shrui %137, %c4_i32_130 : i32
                %c16383_i32_131 = arith.constant 16383 : i32
                %139 = arith.andi %138, %c16383_i32_131 : i32
                %c8388608_i32_132 = arith.constant 8388608 : i32
                %140 = arith.ori %139, %c8388608_i32_132 : i32
                %141 = arith.extui %140 : i32 to i64
                %c34359738368_i64_133 = arith.constant 34359738368 : i64
                %142 = arith.ori %141, %c34359738368_i64_133 : i64
                %143 = arith.index_cast %80 : i32 to index
                %c768 = arith.constant 768 : index
                %144 = arith.addi %143, %c768 : index
                %145 = bquant_gpu.address %0[%144] : memref<?xi8, #gpu.address_space<workgroup>> -> !llvm.ptr<3>
                %146 = llvm.ptrtoint %145 : !llvm.ptr<3> to i32
                %c4_i32_134 = arith.constant 4 : i32
                %147 = arith.shrui %146, %c4_i32_134 : i32
                %c16383_i32_135 = arith.constant 16383 : i32
                %148 = arith.andi %147, %c16383_i32_135 : i32
                %c524288_i32_136 = arith.constant 524288 : i32
                %149 = arith.ori %148, %c524288_i32_136 : i32
                %150 = arith.extui %149 : i32 to i64
                %c34359738368_i64_137 = arith.constant 34359738368 : i64
                %151 = arith.ori %150, %c34359738368_i64_137 : i64
                %c2_i32_138 = arith.constant 2 : i32
                %152 = arith.remui %arg8, %c2_i32_138 : i32
                %c1_i32_139 = arith.constant 1 : i32
                %c0_i32_140 = arith.constant 0 : i32
                %c32_i32_141 = arith.constant 32 : i32
                %153 = arith.muli %152, %c32_i32_141 : i32
                %154 = arith.addi %15, %153 : i32
                %true_142 = arith.constant true
                %false_143 = arith.constant false
                %c1_i32_144 = arith.constant 1 : i32
                %155 = arith.addi %arg9, %c1_i32_144 : i32
                %c0_i32_145 = arith.constant 0 : i32
                %156 = arith.cmpi sgt, %155, %c0_i32_145 : i32
                %c70368744177664_i64_146 = arith.constant 70368744177664 : i64
                %157 = arith.ori %142, %c70368744177664_i64_146 : i64
                %c70368744177664_i64_147 = arith.constant 70368744177664 : i64
                %158 = arith.ori %151, %c70368744177664_i64_147 : i64
                bquant_gpu.scaled_mma_async %157 * %93, %158 * %82, %154, %156 {columns = 8 : i64, first_byte = 2 : i64, scale_type = f8E8M0FNU}
              }
              %c2_i32_92 = arith.constant 2 : i32
              %60 = arith.remui %arg7, %c2_i32_92 : i32
              %c16_i32_93 = arith.constant 16 : i32
              %61 = arith.muli %60, %c16_i32_93 : i32
              %c0_i32_94 = arith.constant 0 : i32
              %62 = arith.index_cast %61 : i32 to index
              %c8 = arith.constant 8 : index
              %63 = arith.addi %62, %c8 : index
              %64 = bquant_gpu.address %0[%63] : memref<?xi8, #gpu.address_space<workgroup>> -> !llvm.ptr<3>
              nvvm.tcgen05.commit %64 : !llvm.ptr<3>
              %c2_i32_95 = arith.constant 2 : i32
              %65 = arith.remui %arg7, %c2_i32_95 : i32
              %c16_i32_96 = arith.constant 16 : i32
              %66 = arith.muli %65, %c16_i32_96 : i32
              %c0_i32_97 = arith.constant 0 : i32
              %67 = arith.index_cast %66 : i32 to index
              %c136 = arith.constant 136 : index
              %68 = arith.addi %67, %c136 : index
              %69 = bquant_gpu.address %0[%68] : memref<?xi8, #gpu.address_space<workgroup>> -> !llvm.ptr<3>
              nvvm.tcgen05.commit %69 : !llvm.ptr<3>
              %c1_i32_98 = arith.constant 1 : i32
              %70 = arith.addi %arg7, %c1_i32_98 : i32
              %c4_i32_99 = arith.constant 4 : i32
              %71 = arith.remui %70, %c4_i32_99 : i32
              %c2_i32_100 = arith.constant 2 : i32
              %72 = arith.remui %arg8, %c2_i32_100 : i32
              %c16_i32_101 = arith.constant 16 : i32
              %73 = arith.muli %72, %c16_i32_101 : i32
              %c0_i32_102 = arith.constant 0 : i32
              %74 = arith.index_cast %73 : i32 to index
              %c384 = arith.constant 384 : index
              %75 = arith.addi %74, %c384 : index
              %76 = bquant_gpu.address %0[%75] : memref<?xi8, #gpu.address_space<workgroup>> -> !llvm.ptr<3>
              nvvm.tcgen05.commit %76 : !llvm.ptr<3>
              %c1_i32_103 = arith.constant 1 : i32
              %77 = arith.addi %arg8, %c1_i32_103 : i32
              %c4_i32_104 = arith.constant 4 : i32
              %78 = arith.remui %77, %c4_i32_104 : i32
              scf.yield %71, %78 : i32, i32
            }
          }
        }
      } else {
        nvvm.tcgen05.fence <after>
        %c0 = arith.constant 0 : index
        %c256 = arith.constant 256 : index
        %8 = vector.load %0[%c256] {alignment = 4 : i64} : memref<?xi8, #gpu.address_space<workgroup>>, vector<4xi8>
        %9 = vector.bitcast %8 : vector<4xi8> to vector<1xi32>
        %10 = vector.extract %9[0] : i32 from vector<1xi32>
        nvvm.griddepcontrol  wait
        nvvm.griddepcontrol  launch_dependents
        %c32_i32_39 = arith.constant 32 : i32
        %11 = arith.muli %shuffleResult, %c32_i32_39 : i32
        %c16_i32 = arith.constant 16 : i32
        %12 = arith.shli %11, %c16_i32 : i32
        %13 = arith.addi %10, %12 : i32
        %c0_i32_40 = arith.constant 0 : i32
        %block_id_x = gpu.block_id  x
        %14 = arith.index_cast %block_id_x : index to i32
        %15 = arith.trunci %arg1 : i64 to i32
        %16 = arith.extsi %14 : i32 to i64
        %17 = arith.muli %arg0, %16 : i64
        %18 = arith.minsi %14, %15 : i32
        %19 = arith.extsi %18 : i32 to i64
        %20 = arith.addi %17, %19 : i64
        %21 = arith.cmpi slt, %14, %15 : i32
        %c1_i32 = arith.constant 1 : i32
        %c0_i32_41 = arith.constant 0 : i32
        %22 = arith.select %21, %c1_i32, %c0_i32_41 : i32
        %23 = arith.extsi %22 : i32 to i64
        %24 = arith.addi %arg0, %23 : i64
        %25 = arith.addi %20, %24 : i64
        %c0_i32_42 = arith.constant 0 : i32
        %true = arith.constant true
        %c1_i32_43 = arith.constant 1 : i32
        %c0_i32_44 = arith.constant 0 : i32
        %c1_i32_45 = arith.constant 1 : i32
        %c128_i64_46 = arith.constant 128 : i64
        %26 = arith.muli %25, %c128_i64_46 : i64
        %27 = arith.minsi %26, %c128_i64 : i64
        %c1_i32_47 = arith.constant 1 : i32
        %c1_i32_48 = arith.constant 1 : i32
        %c0_i32_49 = arith.constant 0 : i32
        %c8_i32 = arith.constant 8 : i32
        %c8_i32_50 = arith.constant 8 : i32
        %c8_i32_51 = arith.constant 8 : i32
        %c8_i32_52 = arith.constant 8 : i32
        %c0_i64 = arith.constant 0 : i64
        %28 = arith.trunci %20 : i64 to i32
        %c128_i32 = arith.constant 128 : i32
        %29 = arith.muli %28, %c128_i32 : i32
        %30 = arith.trunci %27 : i64 to i32
        %c1_i32_53 = arith.constant 1 : i32
        %c1_i32_54 = arith.constant 1 : i32
        %c128_i32_55 = arith.constant 128 : i32
        %31 = scf.for %arg6 = %29 to %30 step %c128_i32_55 iter_args(%arg7 = %c0_i32_40) -> (i32)  : i32 {
          %c2_i32 = arith.constant 2 : i32
          %33 = arith.remui %arg7, %c2_i32 : i32
          %c16_i32_59 = arith.constant 16 : i32
          %34 = arith.muli %33, %c16_i32_59 : i32
          %c0_i32_60 = arith.constant 0 : i32
          %c2_i32_61 = arith.constant 2 : i32
          %35 = arith.cmpi sge, %arg7, %c2_i32_61 : i32
          %c1_i32_62 = arith.constant 1 : i32
          %c0_i32_63 = arith.constant 0 : i32
          %36 = arith.select %35, %c1_i32_62, %c0_i32_63 : i32
          %37 = arith.index_cast %34 : i32 to index
          %c384 = arith.constant 384 : index
          %38 = arith.addi %37, %c384 : index
          bquant_gpu.wait_phase %0[%38], %36 : memref<?xi8, #gpu.address_space<workgroup>>
          %c2_i32_64 = arith.constant 2 : i32
          %39 = arith.remui %arg7, %c2_i32_64 : i32
          %c0_i32_65 = arith.constant 0 : i32
          nvvm.tcgen05.fence <after>
          %c32_i32_66 = arith.constant 32 : i32
          %40 = arith.muli %shuffleResult, %c32_i32_66 : i32
          %41 = arith.addi %arg6, %40 : i32
          %42 = arith.addi %41, %3 : i32
          %43 = arith.cmpi slt, %42, %30 : i32
          %true_67 = arith.constant true
          %c0_i32_68 = arith.constant 0 : i32
          %c8_i32_69 = arith.constant 8 : i32
          scf.for %arg8 = %c0_i32_68 to %c8_i32_52 step %c8_i32_69  : i32 {
            %c-1_i32 = arith.constant -1 : i32
            nvvm.bar.warp.sync %c-1_i32 : i32
            %c2_i32_75 = arith.constant 2 : i32
            %51 = arith.remui %arg7, %c2_i32_75 : i32
            %c1_i32_76 = arith.constant 1 : i32
            %c0_i32_77 = arith.constant 0 : i32
            %c32_i32_78 = arith.constant 32 : i32
            %52 = arith.muli %51, %c32_i32_78 : i32
            %53 = arith.addi %13, %52 : i32
            %54 = arith.addi %53, %arg8 : i32
            %c0_i32_79 = arith.constant 0 : i32
            %55 = llvm.inttoptr %54 : i32 to !llvm.ptr<6>
            %56 = nvvm.tcgen05.ld %55 {shape = #nvvm.tcgen05_ldst_shape<shape_32x32b>} : i32
            %c1_i32_80 = arith.constant 1 : i32
            %57 = arith.addi %54, %c1_i32_80 : i32
            %58 = llvm.inttoptr %57 : i32 to !llvm.ptr<6>
            %59 = nvvm.tcgen05.ld %58 {shape = #nvvm.tcgen05_ldst_shape<shape_32x32b>} : i32
            %c2_i32_81 = arith.constant 2 : i32
            %60 = arith.addi %54, %c2_i32_81 : i32
            %61 = llvm.inttoptr %60 : i32 to !llvm.ptr<6>
            %62 = nvvm.tcgen05.ld %61 {shape = #nvvm.tcgen05_ldst_shape<shape_32x32b>} : i32
            %c3_i32 = arith.constant 3 : i32
            %63 = arith.addi %54, %c3_i32 : i32
            %64 = llvm.inttoptr %63 : i32 to !llvm.ptr<6>
            %65 = nvvm.tcgen05.ld %64 {shape = #nvvm.tcgen05_ldst_shape<shape_32x32b>} : i32
            %c4_i32_82 = arith.constant 4 : i32
            %66 = arith.addi %54, %c4_i32_82 : i32
            %67 = llvm.inttoptr %66 : i32 to !llvm.ptr<6>
            %68 = nvvm.tcgen05.ld %67 {shape = #nvvm.tcgen05_ldst_shape<shape_32x32b>} : i32
            %c5_i32 = arith.constant 5 : i32
            %69 = arith.addi %54, %c5_i32 : i32
            %70 = llvm.inttoptr %69 : i32 to !llvm.ptr<6>
            %71 = nvvm.tcgen05.ld %70 {shape = #nvvm.tcgen05_ldst_shape<shape_32x32b>} : i32
            %c6_i32 = arith.constant 6 : i32
            %72 = arith.addi %54, %c6_i32 : i32
            %73 = llvm.inttoptr %72 : i32 to !llvm.ptr<6>
            %74 = nvvm.tcgen05.ld %73 {shape = #nvvm.tcgen05_ldst_shape<shape_32x32b>} : i32
            %c7_i32 = arith.constant 7 : i32
            %75 = arith.addi %54, %c7_i32 : i32
            %76 = llvm.inttoptr %75 : i32 to !llvm.ptr<6>
            %77 = nvvm.tcgen05.ld %76 {shape = #nvvm.tcgen05_ldst_shape<shape_32x32b>} : i32
            nvvm.tcgen05.wait <load>
            %78 = arith.bitcast %56 : i32 to f32
            %79 = arith.bitcast %59 : i32 to f32
            %80 = arith.bitcast %62 : i32 to f32
            %81 = arith.bitcast %65 : i32 to f32
            %82 = arith.bitcast %68 : i32 to f32
            %83 = arith.bitcast %71 : i32 to f32
            %84 = arith.bitcast %74 : i32 to f32
            %85 = arith.bitcast %77 : i32 to f32
            %cst = arith.constant 0.000000e+00 : f32
            %cst_83 = arith.constant 0.000000e+00 : f32
            %cst_84 = arith.constant 0.000000e+00 : f32
            %cst_85 = arith.constant 0.000000e+00 : f32
            %cst_86 = arith.constant 0.000000e+00 : f32
            %cst_87 = arith.constant 0.000000e+00 : f32
            %cst_88 = arith.constant 0.000000e+00 : f32
            %cst_89 = arith.constant 0.000000e+00 : f32
            %c0_i32_90 = arith.constant 0 : i32
            %86 = arith.cmpi slt, %arg8, %c8_i32_52 : i32
            %87 = arith.andi %43, %86 : i1
            scf.if %87 {
              %c0_i32_98 = arith.constant 0 : i32
              %c0_i64_99 = arith.constant 0 : i64
              %109 = arith.extsi %arg8 : i32 to i64
              %110 = arith.muli %109, %c512_i64_13 : i64
              %111 = arith.extsi %42 : i32 to i64
              %112 = arith.muli %111, %c4_i64_12 : i64
              %113 = arith.addi %110, %112 : i64
              %c0_i64_100 = arith.constant 0 : i64
              %114 = vector.from_elements %78 : vector<1xf32>
              %115 = vector.bitcast %114 : vector<1xf32> to vector<4xi8>
              %116 = arith.index_cast %113 : i64 to index
              %c0_101 = arith.constant 0 : index
              vector.store %115, %arg5[%116] {alignment = 4 : i64} : memref<?xi8>, vector<4xi8>
            }
            %c1_i32_91 = arith.constant 1 : i32
            %88 = arith.addi %arg8, %c1_i32_91 : i32
            %89 = arith.cmpi slt, %88, %c8_i32_52 : i32
            %90 = arith.andi %43, %89 : i1
            scf.if %90 {
              %c1_i32_98 = arith.constant 1 : i32
              %109 = arith.addi %arg8, %c1_i32_98 : i32
              %c0_i64_99 = arith.constant 0 : i64
              %110 = arith.extsi %109 : i32 to i64
              %111 = arith.muli %110, %c512_i64_11 : i64
              %112 = arith.extsi %42 : i32 to i64
              %113 = arith.muli %112, %c4_i64_10 : i64
              %114 = arith.addi %111, %113 : i64
              %c0_i64_100 = arith.constant 0 : i64
              %115 = vector.from_elements %79 : vector<1xf32>
              %116 = vector.bitcast %115 : vector<1xf32> to vector<4xi8>
              %117 = arith.index_cast %114 : i64 to index
              %c0_101 = arith.constant 0 : index
              vector.store %116, %arg5[%117] {alignment = 4 : i64} : memref<?xi8>, vector<4xi8>
            }
            %c2_i32_92 = arith.constant 2 : i32
            %91 = arith.addi %arg8, %c2_i32_92 : i32
            %92 = arith.cmpi slt, %91, %c8_i32_52 : i32
            %93 = arith.andi %43, %92 : i1
            scf.if %93 {
              %c2_i32_98 = arith.constant 2 : i32
              %109 = arith.addi %arg8, %c2_i32_98 : i32
              %c0_i64_99 = arith.constant 0 : i64
              %110 = arith.extsi %109 : i32 to i64
              %111 = arith.muli %110, %c512_i64_9 : i64
              %112 = arith.extsi %42 : i32 to i64
              %113 = arith.muli %112, %c4_i64_8 : i64
              %114 = arith.addi %111, %113 : i64
              %c0_i64_100 = arith.constant 0 : i64
              %115 = vector.from_elements %80 : vector<1xf32>
              %116 = vector.bitcast %115 : vector<1xf32> to vector<4xi8>
              %117 = arith.index_cast %114 : i64 to index
              %c0_101 = arith.constant 0 : index
              vector.store %116, %arg5[%117] {alignment = 4 : i64} : memref<?xi8>, vector<4xi8>
            }
            %c3_i32_93 = arith.constant 3 : i32
            %94 = arith.addi %arg8, %c3_i32_93 : i32
            %95 = arith.cmpi slt, %94, %c8_i32_52 : i32
            %96 = arith.andi %43, %95 : i1
            scf.if %96 {
              %c3_i32_98 = arith.constant 3 : i32
              %109 = arith.addi %arg8, %c3_i32_98 : i32
              %c0_i64_99 = arith.constant 0 : i64
              %110 = arith.extsi %109 : i32 to i64
              %111 = arith.muli %110, %c512_i64_7 : i64
              %112 = arith.extsi %42 : i32 to i64
              %113 = arith.muli %112, %c4_i64_6 : i64
              %114 = arith.addi %111, %113 : i64
              %c0_i64_100 = arith.constant 0 : i64
              %115 = vector.from_elements %81 : vector<1xf32>
              %116 = vector.bitcast %115 : vector<1xf32> to vector<4xi8>
              %117 = arith.index_cast %114 : i64 to index
              %c0_101 = arith.constant 0 : index
              vector.store %116, %arg5[%117] {alignment = 4 : i64} : memref<?xi8>, vector<4xi8>
            }
            %c4_i32_94 = arith.constant 4 : i32
            %97 = arith.addi %arg8, %c4_i32_94 : i32
            %98 = arith.cmpi slt, %97, %c8_i32_52 : i32
            %99 = arith.andi %43, %98 : i1
            scf.if %99 {
              %c4_i32_98 = arith.constant 4 : i32
              %109 = arith.addi %arg8, %c4_i32_98 : i32
              %c0_i64_99 = arith.constant 0 : i64
              %110 = arith.extsi %109 : i32 to i64
              %111 = arith.muli %110, %c512_i64_5 : i64
              %112 = arith.extsi %42 : i32 to i64
              %113 = arith.muli %112, %c4_i64_4 : i64
              %114 = arith.addi %111, %113 : i64
              %c0_i64_100 = arith.constant 0 : i64
              %115 = vector.from_elements %82 : vector<1xf32>
              %116 = vector.bitcast %115 : vector<1xf32> to vector<4xi8>
              %117 = arith.index_cast %114 : i64 to index
              %c0_101 = arith.constant 0 : index
              vector.store %116, %arg5[%117] {alignment = 4 : i64} : memref<?xi8>, vector<4xi8>
            }
            %c5_i32_95 = arith.constant 5 : i32
            %100 = arith.addi %arg8, %c5_i32_95 : i32
            %101 = arith.cmpi slt, %100, %c8_i32_52 : i32
            %102 = arith.andi %43, %101 : i1
            scf.if %102 {
              %c5_i32_98 = arith.constant 5 : i32
              %109 = arith.addi %arg8, %c5_i32_98 : i32
              %c0_i64_99 = arith.constant 0 : i64
              %110 = arith.extsi %109 : i32 to i64
              %111 = arith.muli %110, %c512_i64_3 : i64
              %112 = arith.extsi %42 : i32 to i64
              %113 = arith.muli %112, %c4_i64_2 : i64
              %114 = arith.addi %111, %113 : i64
              %c0_i64_100 = arith.constant 0 : i64
              %115 = vector.from_elements %83 : vector<1xf32>
              %116 = vector.bitcast %115 : vector<1xf32> to vector<4xi8>
              %117 = arith.index_cast %114 : i64 to index
              %c0_101 = arith.constant 0 : index
              vector.store %116, %arg5[%117] {alignment = 4 : i64} : memref<?xi8>, vector<4xi8>
            }
            %c6_i32_96 = arith.constant 6 : i32
            %103 = arith.addi %arg8, %c6_i32_96 : i32
            %104 = arith.cmpi slt, %103, %c8_i32_52 : i32
            %105 = arith.andi %43, %104 : i1
            scf.if %105 {
              %c6_i32_98 = arith.constant 6 : i32
              %109 = arith.addi %arg8, %c6_i32_98 : i32
              %c0_i64_99 = arith.constant 0 : i64
              %110 = arith.extsi %109 : i32 to i64
              %111 = arith.muli %110, %c512_i64_1 : i64
              %112 = arith.extsi %42 : i32 to i64
              %113 = arith.muli %112, %c4_i64_0 : i64
              %114 = arith.addi %111, %113 : i64
              %c0_i64_100 = arith.constant 0 : i64
              %115 = vector.from_elements %84 : vector<1xf32>
              %116 = vector.bitcast %115 : vector<1xf32> to vector<4xi8>
              %117 = arith.index_cast %114 : i64 to index
              %c0_101 = arith.constant 0 : index
              vector.store %116, %arg5[%117] {alignment = 4 : i64} : memref<?xi8>, vector<4xi8>
            }
            %c7_i32_97 = arith.constant 7 : i32
            %106 = arith.addi %arg8, %c7_i32_97 : i32
            %107 = arith.cmpi slt, %106, %c8_i32_52 : i32
            %108 = arith.andi %43, %107 : i1
            scf.if %108 {
              %c7_i32_98 = arith.constant 7 : i32
              %109 = arith.addi %arg8, %c7_i32_98 : i32
              %c0_i64_99 = arith.constant 0 : i64
              %110 = arith.extsi %109 : i32 to i64
              %111 = arith.muli %110, %c512_i64 : i64
              %112 = arith.extsi %42 : i32 to i64
              %113 = arith.muli %112, %c4_i64 : i64
              %114 = arith.addi %111, %113 : i64
              %c0_i64_100 = arith.constant 0 : i64
              %115 = vector.from_elements %85 : vector<1xf32>
              %116 = vector.bitcast %115 : vector<1xf32> to vector<4xi8>
              %117 = arith.index_cast %114 : i64 to index
              %c0_101 = arith.constant 0 : index
              vector.store %116, %arg5[%117] {alignment = 4 : i64} : memref<?xi8>, vector<4xi8>
            }
          }
          nvvm.tcgen05.fence <before>
          %c2_i32_70 = arith.constant 2 : i32
          %44 = arith.remui %arg7, %c2_i32_70 : i32
          %c16_i32_71 = arith.constant 16 : i32
          %45 = arith.muli %44, %c16_i32_71 : i32
          %c0_i32_72 = arith.constant 0 : i32
          %46 = arith.index_cast %45 : i32 to index
          %c392 = arith.constant 392 : index
          %47 = arith.addi %46, %c392 : index
          %48 = bquant_gpu.address %0[%47] : memref<?xi8, #gpu.address_space<workgroup>> -> !llvm.ptr<3>
          nvvm.mbarrier.arrive %48 : !llvm.ptr<3>
          %c1_i32_73 = arith.constant 1 : i32
          %49 = arith.addi %arg7, %c1_i32_73 : i32
          %c4_i32_74 = arith.constant 4 : i32
          %50 = arith.remui %49, %c4_i32_74 : i32
          scf.yield %50 : i32
        }
        %c1_i32_56 = arith.constant 1 : i32
        %c128_i32_57 = arith.constant 128 : i32
        nvvm.barrier id = %c1_i32_56 number_of_threads = %c128_i32_57
        %c0_i32_58 = arith.constant 0 : i32
        %32 = arith.cmpi eq, %shuffleResult, %c0_i32_58 : i32
        scf.if %32 {
          nvvm.tcgen05.fence <after>
          %33 = llvm.inttoptr %10 : i32 to !llvm.ptr<6>
          %c128_i32_59 = arith.constant 128 : i32
          nvvm.tcgen05.dealloc %33, %c128_i32_59 : !llvm.ptr<6>, i32
        }
      }
      gpu.return
    }
  }
  func.func @fp4(%arg0: index, %arg1: memref<?xi8>, %arg2: memref<?xi8>, %arg3: memref<?xi8>, %arg4: memref<?xi8>, %arg5: memref<?xi8>, %arg6: memref<?xi8>) -> index attributes {bquant.buffers = [{alignment = 16 : i64, argument = 0 : i64, bytes = 16384 : i64, name = "arg0_codes", plane = 0 : i64, shape = [128, 128], strides = [128, 1], type = "u8", weight}, {alignment = 16 : i64, argument = 0 : i64, bytes = 1024 : i64, name = "arg0_scales", plane = 1 : i64, shape = [128, 8], strides = [8, 1], type = "u8", weight}, {alignment = 16 : i64, argument = 1 : i64, bytes = 1024 : i64, name = "arg1_codes", plane = 0 : i64, shape = [8, 128], strides = [128, 1], type = "u8"}, {alignment = 16 : i64, argument = 1 : i64, bytes = 64 : i64, name = "arg1_scales", plane = 1 : i64, shape = [8, 8], strides = [8, 1], type = "u8"}, {alignment = 16 : i64, bytes = 4096 : i64, name = "result0", plane = 0 : i64, result = 0 : i64, shape = [8, 128], strides = [512, 4], type = "f32"}], bquant.sizes = []} {
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %c128 = arith.constant 128 : index
    %c0_i32 = arith.constant 0 : i32
    %c0 = arith.constant 0 : index
    %c2048 = arith.constant 2048 : index
    %view = memref.view %arg1[%c0][%c2048] : memref<?xi8> to memref<?xi8>
    gpu.launch_func  @fp4__gpu::@fp4__pack blocks in (%c2, %c1, %c1) threads in (%c128, %c1, %c1)  dynamic_shared_memory_size %c0_i32 args(%view : memref<?xi8>, %arg4 : memref<?xi8>, %arg5 : memref<?xi8>) {bquant.waits_for_predecessor}
    %0 = arith.minsi %c1, %arg0 : index
    %c288 = arith.constant 288 : index
    %c115840_i32 = arith.constant 115840 : i32
    %1 = arith.maxsi %0, %c1 : index
    %2 = arith.divsi %c1, %1 : index
    %3 = arith.index_cast %2 : index to i64
    %4 = arith.remsi %c1, %1 : index
    %5 = arith.index_cast %4 : index to i64
    %view_0 = memref.view %arg1[%c0][%c2048] : memref<?xi8> to memref<?xi8>
    gpu.launch_func  @fp4__gpu::@fp4__product blocks in (%0, %c1, %c1) threads in (%c288, %c1, %c1)  dynamic_shared_memory_size %c115840_i32 args(%3 : i64, %5 : i64, %arg2 : memref<?xi8>, %arg3 : memref<?xi8>, %view_0 : memref<?xi8>, %arg6 : memref<?xi8>) {bquant.follows = "max_columns = 8, engine = block_scaled, copy = bulk, packing = streamed, overlap = none, tile_rows = 128, tile_columns = 8, tile_depth = 256, warps = 4, depth_warps = 1, depth_lanes = 1, segment_lanes = 1, copy_warps = 3, slice = 128, table_copies = 1, stages = 2, lookahead = 2, start_lookahead = 1, blocks_per_sm = 1, split_depth = 1", bquant.waits_for_predecessor}
    return %c2048 : index
  }
}


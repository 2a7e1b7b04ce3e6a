// RUN: quant-opt %s --split-input-file --verify-diagnostics

// expected-error @+1 {{expected name, block, group, plane, table, scale, offset or code}}
#f = #bquant.format<size = 8>

// -----

// expected-error @+1 {{'block' is given twice}}
#f = #bquant.format<block = 8, block = 8>

// -----

// expected-error @+1 {{a block has 1 to 1024 elements, not 0}}
#f = #bquant.format<block = 0>

// -----

// expected-error @+1 {{a block has 1 to 1024 elements, not 1025}}
#f = #bquant.format<block = 1025>

// -----

// expected-error @+1 {{integer value too large}}
#f = #bquant.format<block = 99999999999999999999>

// -----

// expected-error @+1 {{a group of 3 does not divide the block of 8}}
#f = #bquant.format<block = 8, group = 3>

// -----

// expected-error @+1 {{a group of 0 does not divide the block of 8}}
#f = #bquant.format<block = 8, group = 0>

// -----

// expected-error @+1 {{'block' must come before 'group'}}
#f = #bquant.format<group = 4, block = 8>

// -----

// expected-error @+1 {{'block' must come before 'code'}}
#f = #bquant.format<code(i) = 1, block = 8>

// -----

// expected-error @+1 {{'group' must come before 'scale' and 'offset'}}
#f = #bquant.format<block = 8, scale(g) = 1, group = 4>

// -----

// expected-error @+1 {{the name of a format must be 1 to 64 letters, digits or underscores}}
#f = #bquant.format<name = "a */ b">

// -----

// expected-error @+1 {{a format needs 'code(i) = ...'}}
#f = #bquant.format<block = 8, plane p = 4 bytes>

// -----

// expected-error @+1 {{a format needs a plane}}
#f = #bquant.format<block = 8, code(i) = 1>

// -----

// expected-error @+1 {{plane 'p' has 0 bytes, but must have 1 to 4096}}
#f = #bquant.format<plane p = 0 bytes>

// -----

// expected-error @+1 {{plane 'p' has 4097 bytes, but must have 1 to 4096}}
#f = #bquant.format<plane p = 4097 bytes>

// -----

// expected-error @+1 {{expected 'bytes' or 'bits'}}
#f = #bquant.format<plane p = 4 words>

// -----

// expected-error @+1 {{beyond 32 it must be whole bytes}}
#f = #bquant.format<plane p = 36 bits>

// -----

// expected-error @+1 {{'block' must come before 'per'}}
#f = #bquant.format<plane p = 4 bits per element>

// -----

// expected-error @+1 {{a cell for 3 elements, which do not divide the block of 8}}
#f = #bquant.format<block = 8, plane p = 1 byte per 3 elements>

// -----

// expected-error @+1 {{that must be whole blocks of 8}}
#f = #bquant.format<block = 8, plane p = 1 byte per 12 elements>

// -----

// expected-error @+1 {{ends in bit 4, but plane 'p' has 4 bits}}
#f = #bquant.format<block = 1, plane p = 4 bits, code(i) = u4(p, bit 1)>

// -----

// expected-error @+1 {{for element 0, this field starts at bit 8, but must lie in that element's cell}}
#f = #bquant.format<block = 2, plane p = 1 byte per element, code(i) = u8(p, byte 1 - i)>

// -----

// expected-error @+1 {{no 'plane g = index' is declared before this}}
#f = #bquant.format<block = 8, plane p = 1 byte by g>

// -----

// expected-error @+1 {{follows an index, so it needs one cell for each block}}
#f = #bquant.format<block = 8, plane g = index, plane p = 1 byte per row by g>

// -----

// expected-error @+1 {{at most one index}}
#f = #bquant.format<plane g = index, plane h = index>

// -----

// expected-error @+1 {{plane 'g' is an index, and has no fields}}
#f = #bquant.format<block = 1, plane g = index, code(i) = u8(g, byte 0)>

// -----

// expected-error @+1 {{the name of a plane must be}}
#f = #bquant.format<plane a.b = 1 byte>

// -----

// expected-error @+1 {{plane 'p' is declared twice}}
#f = #bquant.format<plane p = 1 byte, plane p = 1 byte>

// -----

// expected-error @+1 {{a format has at most 6 planes}}
#f = #bquant.format<plane a = 1 byte, plane b = 1 byte, plane c = 1 byte, plane d = 1 byte, plane e = 1 byte, plane f = 1 byte, plane g = 1 byte>

// -----

#t = dense<1> : tensor<1xi8>
// expected-error @+1 {{a format has at most 8 tables}}
#f = #bquant.format<table a = #t, table b = #t, table c = #t, table d = #t, table e = #t, table f = #t, table g = #t, table h = #t, table i = #t>

// -----

// expected-error @+1 {{a table is a dense tensor of rank 1 or 2}}
#f = #bquant.format<table t = [1, 2]>

// -----

// expected-error @+1 {{a table is a dense tensor of rank 1 or 2}}
#f = #bquant.format<table t = dense<1> : tensor<2x2x2xi8>>

// -----

// expected-error @+1 {{of integers or floats of at most 32 bits}}
#f = #bquant.format<table t = dense<1.0> : tensor<2xf64>>

// -----

// expected-error @+1 {{a table has at most 32768 values}}
#f = #bquant.format<table t = dense<1> : tensor<4000000000x4000000000xi8>>

// -----

#t = dense<1> : tensor<20000xi8>
// expected-error @+1 {{the tables have 40000 values in all, but the limit is 32768}}
#f = #bquant.format<table a = #t, table b = #t>

// -----

// expected-error @+1 {{table 't' needs a row}}
#f = #bquant.format<table t = dense<> : tensor<0xi8>>

// -----

// expected-error @+1 {{entry 1 of table 't' is not a finite f32}}
#f = #bquant.format<table t = dense<[1.0, 0x7FC00000]> : tensor<2xf32>>

// -----

// expected-error @+1 {{entry 0 of table 't' is not a finite i32}}
#f = #bquant.format<table t = dense<4000000000> : tensor<1xui32>>

// -----

// expected-error @+1 {{expected one index name}}
#f = #bquant.format<block = 8, plane p = 4 bytes, code(i, j) = 1>

// -----

// expected-error @+1 {{expected a term}}
#f = #bquant.format<block = 8, plane p = 4 bytes, code(i) = *>

// -----

// expected-error @+1 {{unknown term 'e6m1'}}
#f = #bquant.format<block = 8, plane p = 4 bytes, code(i) = e6m1(p, byte 0)>

// -----

// expected-error @+1 {{no plane 'q' is declared before this}}
#f = #bquant.format<block = 8, plane p = 4 bytes, code(i) = u4(q, byte 0)>

// -----

// expected-error @+1 {{expected a place, such as 'data, byte 2'}}
#f = #bquant.format<block = 8, plane p = 4 bytes, code(i) = u4(p)>

// -----

// expected-error @+1 {{expected a place, such as 'data, byte 2'}}
#f = #bquant.format<block = 8, plane p = 4 bytes, code(i) = f16(p)>

// -----

// expected-error @+1 {{expected 'bit' or 'byte'}}
#f = #bquant.format<block = 8, plane p = 4 bytes, code(i) = u4(p, 3)>

// -----

// expected-error @+1 {{a run of bits is 1 to 32 wide, not 0}}
#f = #bquant.format<block = 8, plane p = 4 bytes, code(i) = u0(p, byte 0)>

// -----

// expected-error @+1 {{a run of bits is 1 to 32 wide, not 33}}
#f = #bquant.format<block = 8, plane p = 4 bytes, code(i) = i33(p, byte 0)>

// -----

// The error points at the field.
#f = #bquant.format<block = 8, plane p = 4 bytes,
  code(i) = u4(p, bit 4 * i)
          // expected-error @+1 {{for element 7, this field ends in byte 4, but plane 'p' has 4 bytes}}
          + u4(p, bit 4 * i + 1)
          - 8>

// -----

// expected-error @+1 {{for group 1, this field ends in byte 3, but plane 'p' has 3 bytes}}
#f = #bquant.format<block = 8, group = 4, plane p = 3 bytes, scale(g) = f16(p, byte 2 * g)>

// -----

// expected-error @+1 {{for element 0, this field starts at bit -32, before plane 'p'}}
#f = #bquant.format<block = 8, plane p = 4 bytes, code(i) = if i below 4 then 0 else u8(p, byte i - 4)>

// -----

// expected-error @+1 {{expected an integer or 'i'}}
#f = #bquant.format<block = 8, plane p = 4 bytes, code(i) = u4(p, bit j)>

// -----

// expected-error @+1 {{one factor of an index must be a constant}}
#f = #bquant.format<block = 8, plane p = 4 bytes, code(i) = u4(p, bit i * i)>

// -----

// expected-error @+1 {{a divisor must be a positive constant}}
#f = #bquant.format<block = 8, plane p = 4 bytes, code(i) = u4(p, bit i mod 0)>

// -----

// expected-error @+1 {{a divisor must be a positive constant}}
#f = #bquant.format<block = 8, plane p = 4 bytes, code(i) = u4(p, bit 8 floordiv i)>

// -----

// expected-error @+1 {{the constants of this index could overflow 32 bits}}
#f = #bquant.format<block = 8, plane p = 4 bytes, code(i) = u4(p, bit i * 65536 * 65536)>

// -----

// expected-error @+1 {{the constants of this index could overflow 32 bits}}
#f = #bquant.format<block = 8, plane p = 4 bytes, code(i) = u4(p, byte 9223372036854775807)>

// -----

// expected-error @+1 {{a constant must be a finite f32 or fit 32 signed bits}}
#f = #bquant.format<block = 8, plane p = 4 bytes, code(i) = 2147483648>

// -----

// expected-error @+1 {{a constant must be a finite f32 or fit 32 signed bits}}
#f = #bquant.format<block = 8, plane p = 4 bytes, code(i) = 1.0e39>

// -----

// expected-error @+1 {{an integer may reach 4294967295, which does not fit 32 signed bits}}
#f = #bquant.format<block = 8, plane p = 4 bytes, code(i) = u32(p, byte 0)>

// -----

// expected-error @+1 {{an integer may reach 4294967295}}
#f = #bquant.format<block = 8, plane p = 4 bytes, code(i) = 0.5 * u32(p, byte 0)>

// -----

// expected-error @+1 {{an integer may reach -2147483649}}
#f = #bquant.format<block = 8, plane p = 4 bytes, code(i) = i32(p, byte 0) - 1>

// -----

// expected-error @+1 {{'concat' joins runs of bits, such as unsigned fields, but was given a number}}
#f = #bquant.format<block = 8, plane p = 4 bytes, code(i) = concat(u4(p, byte 0), i4(p, byte 1))>

// -----

// expected-error @+1 {{a run of bits is 1 to 32 wide, not 33}}
#f = #bquant.format<block = 8, plane p = 4 bytes, code(i) = concat(u32(p, byte 0), u1(p, byte 0))>

// -----

// expected-error @+1 {{a run of bits is 1 to 32 wide, not 0}}
#f = #bquant.format<block = 8, plane p = 4 bytes, code(i) = concat()>

// -----

// expected-error @+1 {{'f16' reads a place or a run of exactly 16 bits}}
#f = #bquant.format<block = 8, plane p = 4 bytes, code(i) = f16(u15(p, byte 0))>

// -----

// expected-error @+1 {{no table 't' is declared before this}}
#f = #bquant.format<block = 8, plane p = 4 bytes, code(i) = t[0]>

// -----

// expected-error @+1 {{the row may be 7, but table 't' has 4 rows}}
#f = #bquant.format<block = 8, plane p = 4 bytes, table t = dense<1> : tensor<4xi8>, code(i) = t[u3(p, byte 0)]>

// -----

// expected-error @+1 {{the row may be -2, but table 't' has 4 rows}}
#f = #bquant.format<block = 8, plane p = 4 bytes, table t = dense<1> : tensor<4xi8>, code(i) = t[i2(p, byte 0)]>

// -----

// expected-error @+1 {{the row of table 't' must be an integer}}
#f = #bquant.format<block = 8, plane p = 4 bytes, table t = dense<1> : tensor<4xi8>, code(i) = t[1.0]>

// -----

// expected-error @+1 {{table 't' has 2 columns, so a lookup needs a row and a column}}
#f = #bquant.format<block = 8, plane p = 4 bytes, table t = dense<1> : tensor<4x2xi8>, code(i) = t[0]>

// -----

// expected-error @+1 {{for element 2, the column is 2, but table 't' has 2 columns}}
#f = #bquant.format<block = 8, plane p = 4 bytes, table t = dense<1> : tensor<4x2xi8>, code(i) = t[0, i]>

// -----

// expected-error @+1 {{'bit' needs an integer that cannot be negative}}
#f = #bquant.format<block = 8, plane p = 4 bytes, code(i) = bit(i8(p, byte 0), i)>

// -----

// expected-error @+1 {{for element 4, 'bit' takes bit 32, but an integer has 32}}
#f = #bquant.format<block = 8, plane p = 4 bytes, code(i) = bit(u8(p, byte 0), 8 * i)>

// -----

// expected-error @+1 {{the branches must both be integers or both be floats}}
#f = #bquant.format<block = 8, plane p = 4 bytes, code(i) = if i below 4 then 1 else 1.0>

// Functions in which one rounding that differs from the reference's changes all that follows.

!w = !bquant.tensor<256x256, q4_K>
!q = !bquant.tensor<16x256, q8>
!f = tensor<16x256xf32>
!h = tensor<4x256xbf16>

func.func @quantized(%up: !w, %down: !w, %x: !f) -> !f {
  %h = bquant.matmul %up, %x : !w, !f -> !f
  %q = bquant.quantize %h : !f to !q
  %y = bquant.matmul %down, %q : !w, !q -> !f
  return %y : !f
}

func.func @returns_q8(%w: !w, %x: !f) -> !q {
  %h = bquant.matmul %w, %x : !w, !f -> !f
  %q = bquant.quantize %h : !f to !q
  return %q : !q
}

func.func @halves(%up: !w, %down: !w, %x: !h) -> !h {
  %h = bquant.matmul %up, %x : !w, !h -> !h
  %s = math.sin %h : !h
  %y = bquant.matmul %down, %s : !w, !h -> !h
  return %y : !h
}

bquant_add_tool(quant-tune BQuantTuner)

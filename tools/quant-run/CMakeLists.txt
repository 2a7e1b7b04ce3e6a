bquant_add_tool(quant-run BQuantRunner)

bquant_add_tool(quant-run BQuantImport BQuantRunner)

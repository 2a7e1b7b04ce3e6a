bquant_add_tool(quant-import BQuantImport)

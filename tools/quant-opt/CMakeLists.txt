bquant_add_tool(quant-opt BQuantPipeline)

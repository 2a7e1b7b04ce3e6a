bquant_add_tool(quant-format BQuantPipeline)

bquant_add_tool(quant-compile BQuantArtifact)

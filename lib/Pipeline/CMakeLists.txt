bquant_add_library(BQuantPipeline BQuantCache BQuantGpuToNVVM BQuantGpuToSPIRV BQuantGpuTransforms
                   BQuantHost BQuantTileToGpu BQuantTileTransforms BQuantTransforms)

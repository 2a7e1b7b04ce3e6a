bquant_add_library(BQuantPipeline BQuantCache BQuantGpuToNVVM BQuantGpuTransforms BQuantHost
                   BQuantTileToGpu BQuantTileTransforms BQuantTransforms)

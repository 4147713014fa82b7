"""The parameter names of Composable Kernel's well-known templates, as its headers declare them.

CK adds parameters at the end, with defaults, so one list serves every release: a name gets as many of
them as it has arguments.
"""

from collections.abc import Sequence


def _transfer(matrix: str, dimension: str, reset: bool) -> str:
    """Return the parameters that say how matrix A or B gets to LDS.

    A gridwise GEMM has one more than a device operation.
    """
    block = f"{matrix}BlockTransfer"
    return (
        f"{block}ThreadClusterLengths_{matrix}K0_{dimension}_{matrix}K1 {block}ThreadClusterArrangeOrder "
        f"{block}SrcAccessOrder {block}SrcVectorDim {block}SrcScalarPerVector "
        f"{block}DstScalarPerVector_{matrix}K1 {f'{matrix}ThreadTransferSrcResetCoordinateAfterRun' * reset} "
        f"{matrix}BlockLdsExtra{dimension}"
    )


_BLOCK = "BlockSize MPerBlock NPerBlock KPerBlock"
_GRID_TRANSFERS = f"{_transfer('A', 'M', reset=True)} {_transfer('B', 'N', reset=True)}"
_TRANSFERS = f"{_transfer('A', 'M', reset=False)} {_transfer('B', 'N', reset=False)}"
_SHUFFLE = "CShuffleMXdlPerWavePerShuffle CShuffleNXdlPerWavePerShuffle"
_GRID_XDL = f"{_BLOCK} AK1Value BK1Value MPerXdl NPerXdl MXdlPerWave NXdlPerWave {_GRID_TRANSFERS} {_SHUFFLE}"
_XDL = f"{_BLOCK} AK1 BK1 MPerXDL NPerXDL MXdlPerWave NXdlPerWave {_TRANSFERS} {_SHUFFLE}"
_WMMA_TILE = "MPerWmma NPerWmma MRepeat NRepeat"
_WMMA_SHUFFLE = "CShuffleMRepeatPerShuffle CShuffleNRepeatPerShuffle"
_CLUSTER = "BlockTransferClusterLengths_MBlock_MPerBlock_NBlock_NPerBlock"
_C_STORE = f"CShuffle{_CLUSTER} CShuffleBlockTransferScalarPerVector_NPerBlock"
_CDE_STORE = f"CDE{_CLUSTER} CDEBlockTransferScalarPerVector_NPerBlock"
_VECTORS = "CDEShuffleBlockTransferScalarPerVectors"
_ABC = "AElementwiseOperation BElementwiseOperation CElementwiseOperation"
_ABCDE = "AElementwiseOperation BElementwiseOperation CDEElementwiseOperation"
_PIPELINE = "BlkGemmPipeSched BlkGemmPipelineVer"
_V3 = f"{_PIPELINE} ComputeTypeA ComputeTypeB"
_GEMM = (
    f"ALayout BLayout CLayout ADataType BDataType CDataType GemmAccDataType CShuffleDataType {_ABC} GemmSpec"
)
_MULTI_D = (
    "ALayout BLayout DsLayout ELayout ADataType BDataType AccDataType CShuffleDataType DsDataType EDataType"
)
_CONVOLUTION = f"NDimSpatial {_MULTI_D} {_ABCDE} ConvForwardSpecialization GemmSpec"
_MULTI_D_V3 = (
    "ALayout BLayout DsLayout CLayout ADataType BDataType DsDataType CDataType GemmAccDataType "
    f"CShuffleDataType {_ABC} GemmSpec {_XDL} CShuffle{_CLUSTER} {_VECTORS} {_V3} LDSTypeA LDSTypeB"
)
_LAUNCH = "HasMainKBlockLoop CGlobalMemoryDataOperation MinimumOccupancy TailNum"

# "|" marks the fewest parameters that a release has had, where later ones have more.
TEMPLATES = {
    "GridwiseGemm_xdl_cshuffle_v3": (
        f"ALayout BLayout CLayout ADataType BDataType AccDataType CShuffleDataType CDataType {_ABC} GemmSpec "
        f"{_GRID_XDL} {_C_STORE} {_V3} | PermuteA PermuteB DoElementwiseBeforeCShuffle MinimumOccupancy "
        "UseDataCachePrefetch UsePackTensor"
    ),
    "GridwiseGemmMultiD_xdl_cshuffle_v3": (
        "ALayout BLayout DsLayout CLayout ADataType BDataType AccDataType CShuffleDataType DsDataType "
        f"CDataType {_ABC} GemmSpec {_GRID_XDL} CShuffle{_CLUSTER} {_VECTORS} {_V3} LDSTypeA LDSTypeB | "
        "DoElementwiseBeforeCShuffle DirectLoad LargeTensors"
    ),
    "GridwiseGemm_k0mk1_k0nk1_mn_xdl_cshuffle_v1": (
        f"ALayout BLayout CLayout FloatA FloatB FloatGemmAcc FloatCShuffle FloatC {_ABC} GemmSpec "
        f"CGlobalMemoryDataOperation NumGemmKPrefetchStage {_GRID_XDL} {_C_STORE} LoopSched PipelineVer "
        "ComputeTypeA ComputeTypeB"
    ),
    "DeviceGemm_Xdl_CShuffle": (
        f"{_GEMM} NumGemmKPrefetchStage {_XDL} {_C_STORE} LoopSched PipelineVer ComputeTypeA ComputeTypeB"
    ),
    "DeviceGemm_Xdl_CShuffleV3": f"{_GEMM} {_XDL} {_C_STORE} {_V3}",
    "DeviceGemmMultiD_Xdl_CShuffle_V3": _MULTI_D_V3,
    "DeviceBatchedGemmMultiD_Xdl_CShuffle_V3": _MULTI_D_V3,
    "DeviceBatchedGemmMultiD_Wmma_CShuffleV3": (
        "ALayout BLayout DsLayout ELayout ADataType BDataType DsDataType EDataType AccDataType "
        f"CShuffleDataType {_ABCDE} GemmSpec {_BLOCK} AK1 BK1 {_WMMA_TILE} {_TRANSFERS} {_WMMA_SHUFFLE} "
        f"CDEShuffle{_CLUSTER} {_VECTORS} {_V3}"
    ),
    "DeviceGemmMultipleD_Xdl_CShuffle": (
        f"{_MULTI_D} {_ABCDE} GemmSpec NumGemmKPrefetchStage {_XDL} {_CDE_STORE} LoopSched PipelineVer "
        "ComputeDataType"
    ),
    "DeviceGroupedConvFwdMultipleABD_Xdl_CShuffle": (
        f"{_CONVOLUTION} NumGemmKPrefetchStage {_XDL} {_CDE_STORE} AComputeDataType BComputeDataType "
        "LoopSched NumGroupsToMerge"
    ),
    "DeviceGroupedConvFwdMultipleABD_Xdl_CShuffle_V3": (
        f"{_CONVOLUTION} {_XDL} {_CDE_STORE} {_PIPELINE} AComputeDataType BComputeDataType"
    ),
    "GridwiseGemm_wmma_cshuffle_v3": (
        "ALayout BLayout DsLayout ELayout AsDataType BsDataType AccDataType CShuffleDataType DsDataType "
        f"EDataType {_ABCDE} GemmSpec {_BLOCK} AK1Value BK1Value {_WMMA_TILE} {_GRID_TRANSFERS} "
        f"{_WMMA_SHUFFLE} CDEShuffle{_CLUSTER} {_VECTORS} {_V3} PermuteA PermuteB | "
        "IsBPreShuffled ForceThreadTileTransfer"
    ),
    "kernel_gemm_xdl_cshuffle_v3": f"GridwiseGemm {_LAUNCH}",
    "kernel_gemm_xdl_cshuffle_v3_multi_d": f"GridwiseGemm {_LAUNCH}",
    "kernel_batched_gemm_xdl_cshuffle_v3_multi_d": f"GridwiseGemm BatchedGemmArg {_LAUNCH}",
    "kernel_batched_gemm_multi_d_wmma_cshuffle_v3": (
        "GridwiseGemm ComputePtrOffsetOfStridedBatch HasMainKBlockLoop EGlobalMemoryDataOperation "
        "MinimumOccupancy TailNum"
    ),
    "TileGemmShape": "BlockTile BlockWarps WarpTile",
}
# More unknown arguments than this suggest another declaration, not a few new options.
MOST_UNKNOWN = 4


def argument_names(template: str, count: int) -> Sequence[str] | None:
    """Return a name for each of `count` arguments, or None if they cannot be this template's.

    `template` may have its namespaces. An argument that a later release added is named by its position.
    """
    declared = TEMPLATES.get(template.rpartition("::")[2].removesuffix("_2lds"), "")
    required, _, optional = declared.partition("|")
    names = required.split() + optional.split()
    # In a short list, one new parameter in the middle would misname most of the others.
    most = len(names) + (MOST_UNKNOWN if len(names) > 10 * MOST_UNKNOWN else 0)
    if not declared or not len(required.split()) <= count <= most:
        return None
    return names[:count] + [f"#{number + 1}" for number in range(len(names), count)]

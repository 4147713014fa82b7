// Two kernels, what they reach, and their launch.
#map = affine_map<(d0) -> (d0)>
#set = affine_set<(d0) : (d0 - 4 >= 0)>
!vec = vector<4xf32>
module attributes {gpu.container_module} {
  gpu.module @kernels [#rocdl.target<chip = "gfx90a">] {
    memref.global "private" constant @table : memref<4xf32> = dense<[1.0, 2.0, 3.0, 4.0]>
    func.func private @helper(%x: f32) -> f32 {
      %c = arith.constant 2.5 : f32
      %y = arith.mulf %x, %c : f32
      return %y : f32
    }
    func.func @exported(%x: f32) -> f32 { return %x : f32 }
    gpu.func @scale(%m: memref<8xf32>,
                    %n: index)
        kernel
    {
      %i = gpu.thread_id x
      %t = memref.get_global @table : memref<4xf32>
      %v = memref.load %t[%i] : memref<4xf32>
      %w = func.call @helper(%v) : (f32) -> f32
      affine.if #set(%n) {
        memref.store %w, %m[%i] : memref<8xf32>
      }
      gpu.return
    }
    gpu.func @fill(%m: memref<8xf32>) kernel attributes {known_block_size = array<i32: 64, 1, 1>} {
      %i = gpu.thread_id x
      %w = arith.constant dense_resource<blob> : tensor<2xi32>
      gpu.return
    }
  }
  func.func private @printf32(f32) attributes { llvm.emit_c_interface }
  func.func @main(%m: memref<8xf32>) {
    %c1 = arith.constant 1 : index
    gpu.launch_func @kernels::@scale blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1) args(%m : memref<8xf32>, %c1 : index)
    return
  }
}
{-#
  dialect_resources: { builtin: { blob: "0x040000000100000002000000" } }
#-}

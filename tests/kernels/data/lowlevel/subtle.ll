target triple = "amdgcn-amd-amdhsa"

%struct.Pair = type { i32, float }

@tile = internal addrspace(3) global [64 x float] undef, align 4
@other = internal addrspace(3) global [64 x float] undef, align 4
@taps = internal addrspace(4) constant [2 x i32] [i32 3, i32 5]
@shortcut = internal alias i32 (i32), ptr @halve

define internal i32 @halve(i32 %x) noinline {
  %half = ashr i32 %x, 1
  ret i32 %half
}

define amdgpu_kernel void @subtle(ptr addrspace(1) noalias %pairs, ptr addrspace(1) %out, i32 %n) #0 {
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x(), !range !0
  %next = add nsw i32 %lane, %n
  %field = getelementptr %struct.Pair, ptr addrspace(1) %pairs, i32 %next, i32 1
  %x = load float, ptr addrspace(1) %field, align 4, !alias.scope !4, !noalias !5
  %ratio = fdiv float %x, 3.0
  %slot = getelementptr float, ptr addrspace(3) @tile, i32 %lane
  store float %ratio, ptr addrspace(3) %slot
  store float %x, ptr addrspace(3) @other
  %tap = getelementptr i32, ptr addrspace(4) @taps, i32 %n
  %step = load i32, ptr addrspace(4) %tap
  br label %loop

loop:
  %i = phi i32 [ 0, %entry ], [ %j, %loop ]
  %j = call i32 @shortcut(i32 %i)
  %old = atomicrmw add ptr addrspace(1) %out, i32 %step syncscope("agent") monotonic
  call void asm sideeffect "s_nop 1 ; wait !1 #0", ""()
  %more = icmp slt i32 %j, %old
  br i1 %more, label %loop, label %done, !llvm.loop !6

done:
  store i32 %j, ptr addrspace(1) %out, align 4
  ret void
}

define amdgpu_kernel void @bystander(ptr addrspace(1) %out) {
  store i64 0, ptr addrspace(1) %out
  ret void
}

declare i32 @llvm.amdgcn.workitem.id.x()

attributes #0 = { "amdgpu-flat-work-group-size"="1,256" "target-cpu"="gfx90a" }

!llvm.module.flags = !{!8}
!llvm.ident = !{!9}

!0 = !{i32 0, i32 256}
!1 = distinct !{!1, !"subtle"}
!2 = distinct !{!2, !1, !"subtle: %pairs"}
!3 = distinct !{!3, !1, !"subtle: %out"}
!4 = !{!2}
!5 = !{!3}
!6 = distinct !{!6, !7}
!7 = !{!"llvm.loop.unroll.count", i32 2}
!8 = !{i32 1, !"amdhsa_code_object_version", i32 500}
!9 = !{!"some compiler 1.0"}
!10 = !{i32 1}

from tests.support.gpu_code import diff, says_no_changes

MODULE = """
define void @fusion(ptr %in, ptr %out) {
  %x = load float, ptr %in, !alias.scope !3, !noalias !4
  store float %x, ptr %out, !alias.scope !4, !noalias !3
  ret void
}
!llvm.module.flags = !{!5}
!0 = !{!"XLA global AA domain"}
!1 = !{!"buffer: {index:7, offset:0, size:64}", !0}
!2 = !{!"buffer: {index:8, offset:0, size:64}", !0}
!3 = !{!1}
!4 = !{!2}
!5 = !{i32 1, !"xla_dylib_index", i64 6}
"""


def test_buffer_and_library_numbers_are_noise_but_which_buffer_is_not(tmp_path):
    texts = {
        "old.ll": MODULE,
        "renumbered.ll": MODULE.replace("index:7", "index:23").replace("i64 6", "i64 2"),
        "aliased.ll": MODULE.replace("!4 = !{!2}", "!4 = !{!1}"),
    }
    for name, text in texts.items():
        (tmp_path / name).write_text(text)
    assert says_no_changes(diff(tmp_path / "old.ll", tmp_path / "renumbered.ll"))
    assert diff(tmp_path / "old.ll", tmp_path / "aliased.ll").summary.changed == 1

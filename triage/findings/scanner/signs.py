"""The words and patterns by which a line plainly tells of a failure, whichever program printed it."""

from triage.text.regex import any_of, regex

# "Segmentation fault" and "(core dumped)", as glibc and bash print them in other languages.
_TRANSLATED_CRASHES = (
    *("Speicherzugriffsfehler", "Erreur de segmentation", "Violación de segmento", "Falha de segmentação"),
    *("Errore di segmentazione", "Ошибка сегмент", "段错误", "區段錯誤", "세그멘테이션 오류"),
    *("Speicherabzug geschrieben", "`core' generado", "imagem do núcleo gravada", "образ памяти сброшен"),
    *("核心已转储", "核心已傾印", "コアダンプ", "코어 덤프됨"),
)

# Only lines that hold one of these words are tried, so each sign below must hold one.
# None is part of -Werror, ErrorHandling.cpp or HAS_ERROR_LIMIT, of which build logs are full.
TRIGGERS = (
    # Severities
    *("rror:", "rror!", "rror]", "rror[", " error", "\nerror ", "=error", '"error"', " Error", "\nError "),
    *(":Error ", ">Error ", "]Error ", "ERROR ", "ERROR:", "ERROR]", "ERROR|", 'ERROR"', "ERROR!", " ERR"),
    *("xception", "fatal", "Fatal", "FATAL", "CRITICAL", "critical]", "panic", "severe ("),
    *(
        "\nE: ",
        " E: ",
        " E ",
        "[E",
        "ERRORS: ",
        "\nErrors: ",
        "MemoryError",
        "LostError",
        "BUG: ",
        "Xid (PCI",
        "traps: ",
    ),
    *("[ERR]", "[CRIT]", "SEVERE: ", "EMERG", "<error>"),
    # Failed checks and wrong results
    *("not pass", "NOT pass", "NOT PASS", "iolat", " detected", "evice lost"),
    *(" fail", "\nfail", ":fail", "Fail", "FAIL", "ssertion ", "ASSERT", "assert trig", "not ok "),
    *("ismatch", "ncorrect", "not match", "tolerance", " differ", "valid:n", "oss is "),
    # Signals and crashes
    *("SIG", "ignal ", "egmentation ", "Bus error", "llegal instruction", "core dumped", "killed", "Killed"),
    *("xC0000", "crashed", "Terminated", "TERMINATION", "bort", "ABORT", " died", "/BPT trap"),
    *(
        "core dump ",
        "code=dumped",
        "abnormally",
        "tack overflow",
        "pure virtual method",
        *_TRANSLATED_CRASHES,
    ),
    # Exits and timeouts
    *("xit ", "xitcode", "xited ", "eturn code", "eturncode", "imed out", "TIMEOUT: ", "non-zero ", "rc="),
    *("TIMEOUT in ", "Timeout (", "+ Timeout +", "blocked for more", "maximum execution time"),
    # The statuses of Abseil, Vulkan, HSA, OpenCL, and the runtimes and libraries of ROCm and CUDA
    *("INTERNAL:", "_ARGUMENT:", "_EXHAUSTED:", "ED: ", "LE: ", "_FOUND: ", "_CONDITION: "),
    *("K_ERROR_", "_STATUS_ERROR", "CL_OUT", "CL_INVALID", "_STATUS_", "_status_"),
    *("hipError", "cudaError", "driver version is", "No HIP GPUs", "No CUDA GPUs", "nable to find code"),
    # The system's refusals
    *("ut of memory", "t allocate", "o allocate", "bad_alloc", "No space", "No such file", "denied"),
    "not found",
)


_START_OF_WORD = r"(?<![\w./\\$%{-])"
# The start of a line, or of the message after a program's name or a logger's brackets.
_START_OF_MESSAGE = r"(?:^|(?<=[:\]] )|(?<=\]))"

_SEVERITIES = (
    # srun: error: ...    Error! ...    error[E0308]: ...    forrtl: severe (174): ...
    r"(?:(?:[Ff]atal|FATAL|[Ii]nternal|INTERNAL) )?(?:[Ee]rror|ERROR|[Ff]atal|FATAL|panic|Exception|severe)"
    r"(?: #?[A-Z]{0,4}-?\d+|\[\w+\]| ?\(\w+\))? ?(?::(?!:)|!)(?=.*\w)",
    # [worker] ERROR ...    npm ERR! ...
    r"(?<![=_])(?:ERROR|ERR!|FATAL|CRITICAL)(?=[ \t|\]].*\w)",
    # [error]    [E]    [E:onnxruntime:...    E: ...    and llama.cpp's 0.04.485.078 E ...
    r"\[(?i:error|fatal|critical) *\]|\[E:\w|\[E\] |^E: |(?<=\.\d{3}\.\d{3} )E ",
    # [ERR]    [CRIT]    <error>    SEVERE: ...    EMERG ...
    r"(?:\[(?:ERR|CRIT)\]|<error>|SEVERE:|EMERG:?) (?=\w)",
    # level=error    "severity": "fatal"
    r"(?:level|severity)(?:=|\": ?)\"?(?i:error|fatal|critical|panic)\b",
    # Error loading weights    error 700 in hipDeviceSynchronize
    rf"{_START_OF_MESSAGE}[Ee]rror (?!handling|checking|reporting|correcting)"
    r"(?:[a-z]+ing |(?:[1-9]\d* )?(?:in|on|at|while|when|from|during|occurred)\b|[a-z]+_\w+: )",
    # An error occurred    Unexpected error    Unhandled exception    Exception in thread
    r"[Aa]n (?:\w+ )?(?:error|exception) (?:has )?occurred|(?:[Uu]nexpected|[Uu]nrecoverable|Fatal) error\b",
    r"(?:[Uu]nhandled|[Uu]ncaught|Caught) [Ee]xception|Exception in thread",
    # torch.OutOfMemoryError: ...
    r"(?:[A-Za-z_]\w*\.)*[A-Z]\w*(?:Error|Exception): (?=\S)",
    # MemoryError    vk::DeviceLostError    and what Cray's runtime prints: CRAY_ACC_ERROR - ...
    r"^(?:\w+(?:\.|::))*\w*(?:Memory|Lost)Error$|[A-Z]+(?:_[A-Z]+)*_ERROR - (?=\w)",
    # The Linux kernel: BUG: soft lockup    Kernel panic - not syncing    Xid (PCI:...    traps: app[12]
    rf"{_START_OF_MESSAGE}(?:BUG: (?=\w)|Kernel panic|Xid \(PCI|traps: \S+\[\d+\] )",
    # Abseil's statuses
    r"(?:INTERNAL|INVALID_ARGUMENT|RESOURCE_EXHAUSTED|FAILED_PRECONDITION|UNIMPLEMENTED|DEADLINE_EXCEEDED"
    r"|UNAVAILABLE|NOT_FOUND): ",
)
SEVERITY = regex(f"{_START_OF_WORD}(?:{'|'.join(_SEVERITIES)})")
FAILED_CHECK = any_of(
    # Assertion failed: n > 0    TILE_ASSERT(n) failed
    r"(?:\b[Aa]ssertion|ASSERT\w*)\b.{0,500}?\b(?:[Ff]ail(?:ed|ure)|FAILED)\b|-side assert triggered",
    # assert(n > 0) failed    Check failure in gemm.cc:3    Precondition violated: n > 0
    r"\b(?i:assert|check)(?: ?\(.{1,300}\) failed| failure\b)|\b[Aa]ssert failed\b",
    r"\b(?i:(?:pre|post)condition|invariant|contract) violat(?:ed|ion)\b",
    # Accuracy check did not pass    Result: NOT PASSED    and the verdicts of PyTorch's benchmarks
    r"\b(?i:did not pass|not passed)[.!]?$|(?:^| )fail_(?:accuracy|to_run)$",
    # GPU hang detected    NaN detected in the output    Numerical mismatch in layer 3    Device lost!
    r"\b(?i:hang|fault|deadlock|corruption|nans?) detected(?:$|[.!:]| in | on | at )",
    r"\b(?i:(?:numerical|result|output|value|data) mismatch) (?:in|at|on)\b|\b[Dd]evice lost[.!]?$",
    # launch() returned error 98    Error code: 719    Error 700
    rf"(?:\breturned |{_START_OF_MESSAGE})[Ee]rror(?: code:?)? -?[1-9]\d*[.!]?$",
    # gemm 128x128: FAIL    not ok 3 - gemm
    r"(?<![\w./=-])(?:FAILED|FAIL|FAILURE)(?![\w./=-]\w)(?!\w)|^not ok \d(?!.*# (?:TODO|SKIP))",
    # Visual Studio: 0xC0000005: Access violation    pytest-xdist: worker 'gw0' crashed    E   Failed: Timeout
    r"\b0xC0000\w{3}: [A-Z]|^worker '\w+' crashed while|^E {3,}Failed: ",
    # Verification failed!    Test result: fail    Forward Convolution Failed: 0.62
    r"\b(?i:(?:test|verification|validation|comparison|check)(?: \S+)? (?:has )?failed)"
    r"(?:[.!:]| at | with |$)",
    r"\b(?i:(?:result|status|disposition|verdict)(?: is)? ?[:=] ?(?:fail(?:ed|ure)?|incorrect))$",
    # Composable Kernel's verdict: 1.2 ms, valid:n    Loss is NaN
    r"\bFailed(?=: \d+\.\d)|\bvalid:n\b|\b[Ll]oss is (?i:nan)\b",
    # Incorrect results    Results do not match    Mismatch at 7: 3 != 4    Found 17 mismatches
    rf"{_START_OF_MESSAGE}(?:Incorrect results?|(?:Result|Output|Value)s? (?:do(?:es)? not |mis)match)",
    # Results differ!    and the verdict of Triton's tutorials: ❌ Triton and Torch differ
    rf"(?:{_START_OF_MESSAGE}(?:Result|Output|Value)s|❌ .{{1,60}}) differ\b",
    r"\bMismatch (?:found |detected )?at\b|(?<![\w.])[1-9]\d* mismatches\b|\bexceeds (?:the )?tolerance",
    # clFinish(): CL_OUT_OF_RESOURCES    allocateMemory: ErrorOutOfHostMemory    VK_ERROR_DEVICE_LOST
    r"(?:[:=-] |returned |with |^)(?:VK_ERROR_|HSA_STATUS_ERROR|CL_(?:OUT_OF_|INVALID_|\w+_FAILURE\b))\w*",
    # CUBLAS_STATUS_EXECUTION_FAILED    hipfftExecC2C: HIPFFT_EXEC_FAILED    rocsparse_status_invalid_pointer
    r"(?:: |returned |with |^)(?:(?:CU|HIP|ROC)[A-Z]+_\w*(?:FAILED|INTERNAL_ERROR|STATUS_INVALID_\w+)"
    r"|(?:roc|hip)[a-z]+_status_(?:invalid_\w+|\w+_error|failure))\b(?! = )",
    # cudaErrorLaunchFailure: unspecified launch failure    and the text of some such statuses alone
    r"^(?:hip|cuda)Error(?!NotReady|PeerAccessAlready)[A-Z]\w+: \w|^No (?:HIP|CUDA) GPUs are available",
    r"^CUDA driver version is insufficient|^Unable to find code object",
    r"(?<=: )Error(?:OutOf\w+Memory|DeviceLost)|\bMemory Fault Error\b",
)
SIGNAL = any_of(
    # died with SIGBUS    Signal 11 SIGSEGV
    r"(?:(?i:received|caught|got|uncaught|fatal|died with|killed by|terminated (?:by|with)"
    r"|exited (?:on|with)) (?:fatal )?(?:signal:? )?|\b[Ss]ignal \d+ |[Ss]ignal: |^)"
    r"[(<]?(?:Signals\.)?SIG(?:SEGV|ABRT|BUS|ILL|FPE|KILL|SYS)\b",
    # exited on signal 11
    r"(?i:received|caught|got|fatal|(?:killed|terminated) (?:by|with)|exited (?:on|with)"
    r"|died (?:with|due to)) signal:? (?:4|6|7|8|9|11)\b",
    # line 3: 4821 Killed    signal (11.1): Segmentation fault    zsh: abort      ./app
    r"(?:^|[:(] ?|\d )(?:[Ss]egmentation (?:fault|violation)|[Bb]us error|[Ii]llegal instruction|Killed"
    r"|Abort(?:ed)?|Floating point exception)(?:$|[.!:)]|  | \(| trap)|^zsh: (?:abort|killed) ",
    # Out of memory: Killed process 4821
    r"\(core dumped\)|Killed process \d|signal: (?:killed|aborted)|\bOOMKilled$",
    # Aborting.    abort() has been called    Kokkos::abort: ...
    r"\b[Aa]borting(?:[.!]|$| due to)|\babort\(\) (?:has been |was )?called|\w::abort: ",
    # Job step aborted: ...    the job has been aborted    Trace/BPT trap: 5    code=dumped, status=11/SEGV
    r"\b(?i:job|step|\w*process|run|compilation|worker)(?: has(?: been)?| was)? (?:aborted|crashed)\b",
    r"Trace/BPT trap|\bcode=dumped\b|\b(?:exited|terminated) abnormally",
    # GPU core dump created: ...    pure virtual method called    thread 'main' ...: stack overflow
    r"^GPU core dump |^pure virtual method called|(?:^|: )[Ss]tack overflow[.!]?$",
    # A worker died ...    The kernel appears to have died.
    r"\b(?i:worker|process|kernel|rank|child)(?: \d+)? (?:has |appears to have )?died\b",
    *_TRANSLATED_CRASHES,
    r"MPI_ABORT was invoked|called MPI_Abort|BAD TERMINATION OF",
)
# Process completed with exit code 2.    bench failed (exit 137)
_EXIT_STATUS = (
    r"(?:\b[Ee]xit(?:ed)?(?: with)?(?: exit| error| non-zero| return)? ?(?:[Cc]ode|status)|\breturn ?code"
    r"|exited with|failed \(exit) ?[:=]? ?\(?(?:-?0?[1-9]\d*|0x0*[1-9a-fA-F]\w*)\b"
    r"|returned an error code|Bad exit status|Command failed|^Terminated$"
    # returned a non-zero code: 2    exited with non-zero status    rc=139    Exited (139)
    r"|(?:returned|exited with) (?:a )?non-zero (?:exit |return )?(?:code|status)|(?:^| )rc=-?[1-9]\d*$"
    r"|\bExited \([1-9]\d*\)"
)
EXIT = regex(_EXIT_STATUS)
# These say that a command failed, and not why.
FAILED_COMMAND = any_of(
    _EXIT_STATUS,
    # pip and Docker
    r"subprocess-exited-with-error|metadata-generation-failed|Failed (?:building|to build)",
    r"Could not build wheels|failed to solve|did not (?:complete|run) successfully",
    # ninja, MSBuild, CMake, clang and the sanitizers
    r"^FAILED: (?![\d.e+-]+$)|FAILED: (?:\[code=\d+\] )?\S+/\S|^Build FAILED|\b[Bb]uild failed\b",
    r"Configuring incomplete, errors occurred|too many errors emitted|ERROR SUMMARY: [1-9]|==\d+==ABORTING",
    # The totals of test runners: 3 tests failed    Failed: 3    2 FAILED TESTS
    r"(?<![\w.#-])[1-9]\d* (?:tests? )?failed(?:[,.]| in | out of |$)",
    r"^ *(?:Failed|Tests failed) *: +[1-9]\d*\b(?!\.)",
    r"^FAILED \(\w+=|Errors while running CTest|^ *\d+ FAILED TESTS?$|FAILED  \] \d+ tests?,",
    # Failures: 1, Errors: 0    number of errors: 100    Found 12 errors    1 failing    1 failure is detected
    r"(?:^|, )(?:Failures|Errors|ERRORS|number of errors): +[1-9]\d*(?:,|$)",
    r"^(?:Found [1-9]\d* errors?|[1-9]\d* errors? found)\b",
    r"^[1-9]\d* failing$|\b[1-9]\d* failures? (?:is|are) det",
    # Jenkins, Maven, systemd and pytest
    r"marked build as failure|There (?:were|are) test failures",
    r"Failed with result '|Interrupted: \d+ errors? during collection",
    r"^\S+ FAILED$(?<=\.py FAILED)",
)
# These say what failed, but programs also print them about things that they can do without.
FAILED_STEP = any_of(
    # Failed to connect    launch failed with status 719
    rf"{_START_OF_MESSAGE}[Ff]ailed to \w|\b[Ff]ailed to (?:allocate|launch|compile|link|load model)",
    r"\b[Ff]ailed with (?:error|code|status|exit|return)",
    # Job failed: no space    hipMalloc failed    open(plan) failed    Failed!
    r"\b(?i:compilation|launch|allocation|command|job|run) (?:has )?(?:failed|FAILED)(?:[.!:]|$| \()",
    r"\b(?i:launch|allocation|compilation|verification|validation) failure(?:[.!:]|$)",
    r"\w\(\S{0,200}\) failed\b|\w(?<!\b0) failed\.?$|\bfailed ?!|^Failed[.!]?$|\bfailed(?= \(exit)",
    # Test timed out    TIMEOUT: //gpu:gemm_test
    rf"(?:{_START_OF_MESSAGE}Timed|\b[Tt]est(?: \S+)? timed) out\b|^TIMEOUT: \D",
    # Bazel, faulthandler, pytest-timeout, GitHub Actions, and a task that the kernel finds hung
    r" TIMEOUT in \d|^Timeout \(\d+:\d\d:\d\d\)!|\+ Timeout \+|exceeded the maximum execution time",
    r"^INFO: task \S+ blocked for more than",
    # mmap: Cannot allocate memory    std::bad_alloc
    rf"{_START_OF_MESSAGE}(?:[Oo]ut of memory|(?:[Cc]annot|[Cc]ould not|[Uu]nable to) allocate)\b",
    r"(?:^|: +)std::bad_alloc$|: (?:No space left on device|Permission denied)$",
    # ./run.sh: line 4: hipcc: command not found
    r"(?:\b(?:ba|z)?sh|: line \d+): .{0,500}(?:not found|: No such file or directory$)",
    # ./app: libstdc++.so.6: version `GLIBCXX_3.4.32' not found (required by ./app)
    r": version `\S+' not found \(required by",
)

"""Like the real platform with no framework: it optimises for size, and knows nothing of the FPU."""

from SCons.Script import Default, DefaultEnvironment

env = DefaultEnvironment()
core = ["-Os", "-mthumb", f"-mcpu={env.BoardConfig().get('build.cpu')}"]
env.Replace(
    PROGNAME="firmware", PROGSUFFIX=".elf", CC="arm-none-eabi-gcc", AR="arm-none-eabi-ar", RANLIB="arm-none-eabi-ranlib"
)
env.Append(CCFLAGS=[*core, "-Wall", "-ffunction-sections", "-fdata-sections"], LINKFLAGS=[*core, "-Wl,--gc-sections"])
Default(env.Command("$BUILD_DIR/firmware.bin", env.BuildProgram(), "arm-none-eabi-objcopy -O binary $SOURCE $TARGET"))

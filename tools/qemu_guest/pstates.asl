/*
 * Performance states for the guest's two CPUs, so that the kernel's own acpi-cpufreq driver binds.
 * Governors and limits then respond as on hardware. Nothing listens on the port, so speed never changes.
 */
DefinitionBlock ("", "SSDT", 2, "NODLAG", "PSTATES", 1)
{
    External (\_SB.CPUS, DeviceObj)
    External (\_SB.CPUS.C000, ProcessorObj)
    External (\_SB.CPUS.C001, ProcessorObj)

    Scope (\_SB.CPUS)
    {
        Name (REGS, Package ()
        {
            ResourceTemplate () { Register (SystemIO, 8, 0, 0x0900) }, // control
            ResourceTemplate () { Register (SystemIO, 8, 0, 0x0901) }  // status
        })

        Name (FREQ, Package ()
        {
            // MHz, mW, transition and bus latency in microseconds, control value, status value
            Package () { 3000, 100000, 20, 20, 0x1E, 0x1E },
            Package () { 2400,  70000, 20, 20, 0x18, 0x18 },
            Package () { 1600,  40000, 20, 20, 0x10, 0x10 },
            Package () {  800,  15000, 20, 20, 0x08, 0x08 }
        })
    }

    Scope (\_SB.CPUS.C000)
    {
        Method (_PCT) { Return (REGS) }
        Method (_PSS) { Return (FREQ) }
        Name (_PPC, 0)
    }

    Scope (\_SB.CPUS.C001)
    {
        Method (_PCT) { Return (REGS) }
        Method (_PSS) { Return (FREQ) }
        Name (_PPC, 0)
    }
}

package cli

// commands lists hotline's commands in the order that "hotline help" shows.
func commands() []*command {
	return []*command{
		// The program.
		demoCommand(),
		testCommand(),
		runCommand(),
		attachCommand(),
		watchCommand(),
		reportCommand(),
		scaleCommand(),
		gateCommand(),

		// Its repair.
		fixCommand(),
		compareCommand(),
		layoutCommand(),
		vetCommand(),

		// The machine.
		topologyCommand(),
		numaCommand(),
		probeCommand(),
		doctorCommand(),
		tuneCommand(),

		// The library.
		genCommand(),

		versionCommand(),
	}
}

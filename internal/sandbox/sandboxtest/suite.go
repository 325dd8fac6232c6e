// Package sandboxtest is the contract that every sandbox.Backend must keep, as a suite of tests. A back end's
// own test calls Run.
package sandboxtest

import (
	"testing"

	"sandchain/internal/sandbox"
)

// Run tests the back ends that open returns. Each must allow four claims at once, and be closed by
// the test that it was opened for.
func Run(t *testing.T, open func(t *testing.T, limits sandbox.Limits) sandbox.Backend) {
	group := func(name string, limits sandbox.Limits, tests []test) {
		t.Run(name, func(t *testing.T) {
			backend := open(t, limits)
			for _, test := range tests {
				t.Run(test.name, func(t *testing.T) { test.run(t, backend) })
			}
		})
	}
	group("default", sandbox.DefaultLimits(), []test{
		{"claims", testClaims},
		{"seen id", testSeenID},
		{"recall", testRecall},
		{"no shared state", testNoSharedState},
		{"values", script(values)},
		{"failures", script(failures)},
		{"scripts", script(scripts)},
		{"magics", script(magics)},
		{"pictures", script(pictures)},
		{"notebook habits", script(notebookHabits)},
		{"background work", script(backgroundWork)},
		{"rich output", script(richOutput)},
		{"outputs", testOutputs},
		{"live outputs", testLiveOutputs},
		{"limit on outputs", testOutputsLimit},
		{"languages", inEachLanguage(phrases.contract)},
		{"bash", script(bashHabits)},
		{"deno", script(denoHabits)},
		{"other kernels", script(otherKernels)},
		{"context limit", testContextLimit},
		{"recovery", script(stateDamage)},
		{"crashes", script(crashes)},
		{"stopping", script(stopping)},
		{"streaming and cancel", testStreamingAndCancel},
		{"folder", script(fileSteps)},
		{"transfers", testTransfers},
		{"no change is missed", testNoChangeIsMissed},
		{"work follows changes", testWorkFollowsChanges},
		{"attributes", testAttributes},
		{"asked memory", testAskedMemory},
		{"images", testImages},
		{"standard tools", script(standardTools)},
		{"history", testHistory},
		{"network off", script(networkOff)},
		{"proxy", testProxy},
		{"processes", testProcesses},
		{"terminal", testTerminal},
		{"side by side", testSideBySide},
		{"network of a process", testProcessNetwork},
		{"limits on processes and streams", testLiveLimits},
		{"paths", testPaths},
		{"watch", testWatch},
		{"save", testSave},
		{"ports", testPorts},
		{"pause and fork", testPauseAndFork},
	})
	group("tight", tightLimits, []test{
		{"memory", script(memoryLimit)},
		{"memory of a process", testProcessMemory},
		{"disk", script(diskLimit)},
		{"folders", testFolderLimit},
		{"output", testOutputLimit},
		{"languages", inEachLanguage(phrases.limits)},
	})
	few := sandbox.DefaultLimits()
	few.Processes = 16
	group("few", few, []test{{"processes", script(processLimit)}})
	slow := sandbox.DefaultLimits()
	slow.CPUs = 0.1
	group("slow", slow, []test{{"cpu", script(cpuLimit)}})
}

type test struct {
	name string
	run  func(t *testing.T, backend sandbox.Backend)
}

package executor

import "github.com/taintctl/taintctl/executor/event"

// The types of package [event], where they are described.
//
//nolint:revive // One comment serves them all.
type (
	Event           = event.Event
	EventData       = event.Data
	Loading         = event.Loading
	Preview         = event.Preview
	Cluster         = event.Cluster
	Started         = event.Started
	WaveStarted     = event.WaveStarted
	WaveFinished    = event.WaveFinished
	NodeState       = event.NodeState
	NodeChanged     = event.NodeChanged
	PodState        = event.PodState
	PodChanged      = event.PodChanged
	Waiting         = event.Waiting
	Wait            = event.Wait
	GatesChanged    = event.GatesChanged
	ClusterEvent    = event.ClusterEvent
	HookOutput      = event.HookOutput
	PauseState      = event.PauseState
	PauseChanged    = event.PauseChanged
	Notice          = event.Notice
	RollbackStarted = event.RollbackStarted
	RollbackPreview = event.RollbackPreview
	Outcome         = event.Outcome
	Result          = event.Result
	Holder          = event.Holder
	NodeChanges     = event.NodeChanges
	Cause           = event.Cause //nolint:errname // It is data first, and an error second.
	InputError      = event.InputError
	Reason          = event.Reason
	State           = event.State
	Status          = event.Status
	RunSummary      = event.RunSummary
	RunReport       = event.RunReport
	RunLog          = event.RunLog
	Action          = event.Action
	NodeTimes       = event.NodeTimes
	WorkloadMoves   = event.WorkloadMoves
	Command         = event.Command
)

// The constants of package [event].
const (
	NodeUntouched      = event.NodeUntouched
	NodeSoft           = event.NodeSoft
	NodeHard           = event.NodeHard
	NodeDraining       = event.NodeDraining
	NodeHook           = event.NodeHook
	NodeRebooting      = event.NodeRebooting
	NodeDrained        = event.NodeDrained
	NodeDone           = event.NodeDone
	NodeGone           = event.NodeGone
	NodeRestored       = event.NodeRestored
	NodeKept           = event.NodeKept
	NodeSkipped        = event.NodeSkipped
	NodePassedOver     = event.NodePassedOver
	PodEvicted         = event.PodEvicted
	PodSurging         = event.PodSurging
	PodGone            = event.PodGone
	PauseRequested     = event.PauseRequested
	PauseHolding       = event.PauseHolding
	PauseOver          = event.PauseOver
	Succeeded          = event.Succeeded
	Failed             = event.Failed
	Refused            = event.Refused
	Blocked            = event.Blocked
	Declined           = event.Declined
	RolledBack         = event.RolledBack
	Stopped            = event.Stopped
	Partial            = event.Partial
	ReasonAborted      = event.ReasonAborted
	ReasonAnswer       = event.ReasonAnswer
	ReasonAPI          = event.ReasonAPI
	ReasonBudget       = event.ReasonBudget
	ReasonContext      = event.ReasonContext
	ReasonDrain        = event.ReasonDrain
	ReasonFinding      = event.ReasonFinding
	ReasonGate         = event.ReasonGate
	ReasonHook         = event.ReasonHook
	ReasonInterrupted  = event.ReasonInterrupted
	ReasonLimit        = event.ReasonLimit
	ReasonLoadBalancer = event.ReasonLoadBalancer
	ReasonLock         = event.ReasonLock
	ReasonNode         = event.ReasonNode
	ReasonNotify       = event.ReasonNotify
	ReasonOperator     = event.ReasonOperator
	ReasonOrder        = event.ReasonOrder
	ReasonPace         = event.ReasonPace
	ReasonPause        = event.ReasonPause
	ReasonPending      = event.ReasonPending
	ReasonPlan         = event.ReasonPlan
	ReasonPodTime      = event.ReasonPodTime
	ReasonReboot       = event.ReasonReboot
	ReasonRecord       = event.ReasonRecord
	ReasonReplacement  = event.ReasonReplacement
	ReasonRoom         = event.ReasonRoom
	ReasonSkipped      = event.ReasonSkipped
	ReasonSoak         = event.ReasonSoak
	ReasonTerminating  = event.ReasonTerminating
	ReasonTurn         = event.ReasonTurn
	ReasonUpdate       = event.ReasonUpdate
	ReasonWebhook      = event.ReasonWebhook
	ReasonVolume       = event.ReasonVolume
	ReasonWindow       = event.ReasonWindow
	StateRunning       = event.StateRunning
	StatePaused        = event.StatePaused
	StateRollingBack   = event.StateRollingBack
	StateInterrupted   = event.StateInterrupted
	StateStopped       = event.StateStopped
	StateUnknown       = event.StateUnknown
	StateSucceeded     = event.StateSucceeded
	StatePartial       = event.StatePartial
	StateRolledBack    = event.StateRolledBack
	Pause              = event.Pause
	Continue           = event.Continue
	Abort              = event.Abort
)

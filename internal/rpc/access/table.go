package access

import "sync"

// table has a row for every RPC. It is built at its first use, since a package
// initialiser would slow the start of every command.
var table = sync.OnceValue(func() map[string]Rule {
	return map[string]Rule{
		"ActivityService/ListActivity": readOnly().open(page),

		"AgentService/Attach":       whilePaused().open(agentTokens),
		"AgentService/WhoAmI":       readOnly(),
		"AgentService/Register":     whilePaused().open(agentTokens), // but see ChangeRole
		"AgentService/Unregister":   anyAgent("leave").open(agentTokens).unless(onBehalf),
		"AgentService/Heartbeat":    whilePaused().open(agentTokens),
		"AgentService/GetAgent":     whilePaused().open(agentTokens),
		"AgentService/ListAgents":   readOnly().open(page),
		"AgentService/WatchAgents":  readOnly(),
		"AgentService/Rename":       anyAgent("change its name").open(agentTokens),
		"AgentService/SetTransport": anyAgent("change how its mail is pushed").open(agentTokens).unless(onBehalf),

		"AgentSocket/Ping":                readOnly(),
		"AgentSocket/ContextSources":      readOnly(),
		"AgentSocket/GetContextSource":    readOnly(),
		"AgentSocket/AddContextSource":    anyAgent("add a source of context"),
		"AgentSocket/RemoveContextSource": anyAgent("remove a source of context"),
		"AgentSocket/GetContextSnapshot":  readOnly(),
		"AgentSocket/ResyncContext":       readOnly(),

		"ApprovalService/RequestApproval":   anyAgent("send requests").open(agentTokens),
		"ApprovalService/DecideApproval":    anyAgent("decide requests").open(agentTokens | pageIfSeen), // but see DecideForPerson
		"ApprovalService/GetApproval":       readOnly().open(page),
		"ApprovalService/ListApprovals":     readOnly().open(page),
		"ApprovalService/WatchAlerts":       readOnly(),
		"ApprovalService/WithdrawApprovals": personOnly("withdraw requests").unless(byDaemon),

		"ArchiveService/Prune":         anyAgent("prune messages").unless(purgeOrDryRun),
		"ArchiveService/EraseMessages": personOnly("erase a message"),
		"ArchiveService/ListErasures":  readOnly(),
		"ArchiveService/Restore":       anyAgent("restore messages").unless(dryRun),

		"AuditService/ListEvents":   readOnly().open(page),
		"AuditService/FollowEvents": readOnly(),

		"BackupService/Export": whilePaused().unless(exportsSecrets),
		"BackupService/Import": personOnly("import a backup"),

		"BaselineService/GetBaseline":   whilePaused(),
		"BaselineService/ListBaselines": readOnly().open(page),
		"BaselineService/SwapBaseline":  anyAgent("change a baseline"),

		"BrakeService/Pause":       anyAgent("pause agents").open(pageIfSeen),
		"BrakeService/Resume":      personOnly("resume agents").open(pageIfSeen),
		"BrakeService/SpendWake":   whilePaused(),
		"BrakeService/WatchPauses": readOnly(),

		"ConflictService/ListConflicts":        whilePaused().open(page),
		"ConflictService/WatchConflictNotices": readOnly(),
		"ConflictService/TakeConflictNotice":   whilePaused(),
		"ConflictService/SettleConflictNotice": whilePaused(),

		"ContextService/GetSnapshot":    readOnly().open(page),
		"ContextService/GetContent":     readOnly().open(page),
		"ContextService/GetBlobs":       readOnly(),
		"ContextService/ListSnapshots":  readOnly().open(page),
		"ContextService/DiffSnapshots":  readOnly().open(page),
		"ContextService/GetClientView":  readOnly().open(page),
		"ContextService/WatchSnapshots": readOnly(),
		"ContextService/ListSources":    readOnly(),
		"ContextService/GetSource":      readOnly(),
		"ContextService/AddSource":      anyAgent("add a source of context"),
		"ContextService/RemoveSource":   anyAgent("remove a source of context"),

		"DaemonService/Hello": readOnly(),
		"DaemonService/Stop":  anyAgent("stop the daemon").unless(replacesDaemon),

		"FleetService/CreateFleetAgent":  anyAgent("create agents").open(page),
		"FleetService/ListFleetAgents":   whilePaused().open(page),
		"FleetService/GetFleetAgent":     whilePaused().open(page),
		"FleetService/ReadFleetOutput":   personOnly("read an agent's pane").open(page),
		"FleetService/StartFleetTask":    anyAgent("send tasks"),
		"FleetService/CancelFleetTask":   anyAgent("interrupt agents"),
		"FleetService/RestartFleetAgent": anyAgent("restart agents").open(pageIfSeen),
		"FleetService/StopFleetAgent":    anyAgent("stop agents").open(pageIfSeen),
		"FleetService/SyncFleetAgent":    anyAgent("sync worktrees"),
		"FleetService/DeleteFleetAgent":  anyAgent("delete agents").open(pageIfSeen),
		"FleetService/ListFleetHistory":  whilePaused(),
		"FleetService/ListFleetLog":      whilePaused().open(page),
		"FleetService/ListFleetProjects": whilePaused(),
		"FleetService/ListFleetRoles":    whilePaused().open(page),
		"FleetService/TrustFleetRoles":   personOnly("grant trust").unless(revokesTrust),

		"HandoverService/HandOver": anyAgent("hand agents' work over").open(pageIfSeen),

		"HookService/Hook":        whilePaused(),
		"HookService/ConfirmHook": whilePaused(),
		"HookService/Doze":        whilePaused(),

		"HubService/GetHub":              readOnly(),
		"HubService/ListWorkspaces":      readOnly().open(page),
		"HubService/ListCheckoutHistory": readOnly(),
		"HubService/DiffCheckouts":       readOnly(),
		"HubService/Announce":            personOnly("announce checkouts"),
		"HubService/ListUploads":         personOnly("announce checkouts"),
		"HubService/EraseUploads":        personOnly("announce checkouts"),

		"ImportService/ImportRoster":   anyAgent("import agents and rooms"),
		"ImportService/ImportBus":      anyAgent("import agents and messages"),
		"ImportService/ImportMessages": anyAgent("import messages"),

		"IncidentService/ReportIncident": personOnly("record an incident").unless(byDaemon),
		"IncidentService/ReportTrouble":  personOnly("record a trouble").unless(byDaemon),

		"LandService/Land":          anyAgent("ask to land work").open(pageIfSeen), // but see LandWork
		"LandService/ListLandings":  whilePaused().open(page),
		"LandService/CancelLanding": personOnly("take work out of the landing queue").open(pageIfSeen),

		"LinkService/Link":    personOnly("change a workspace's link"),
		"LinkService/Unlink":  personOnly("change a workspace's link"),
		"LinkService/Login":   personOnly("change a workspace's link"),
		"LinkService/GetLink": readOnly(),

		"LintService/LintContext": readOnly().open(page),
		"LintService/FixContext":  personOnly("mend the context").unless(dryRun).open(page),

		"LoginService/LogIn":  personOnly("log in to a server"),
		"LoginService/LogOut": personOnly("log out of a server"),

		"MaskingService/GetMasking": readOnly(),
		"MaskingService/SetMasking": personOnly("switch masking"),

		"MessageService/Send":       anyAgent("send").open(agentTokens | page),
		"MessageService/PostStatus": anyAgent("post").open(agentTokens),
		"MessageService/Read":       whilePaused().open(agentTokens | page),
		"MessageService/Confirm":    whilePaused().open(agentTokens | page),
		"MessageService/Release":    whilePaused().open(agentTokens),
		"MessageService/GetMessage": readOnly().open(page),
		"MessageService/History":    readOnly().open(page),
		"MessageService/Tail":       readOnly(),
		"MessageService/ListRooms":  readOnly().open(page),
		"MessageService/JoinRoom":   anyAgent("join rooms").open(agentTokens),
		"MessageService/LeaveRoom":  anyAgent("leave rooms").open(agentTokens),
		"MessageService/UpdateRoom": anyAgent("change rooms").open(agentTokens),

		"NoteService/ShareNote":  anyAgent("share notes").open(agentTokens),
		"NoteService/RemoveNote": anyAgent("remove notes").open(agentTokens), // but see RemoveOthersNote
		"NoteService/ListNotes":  readOnly(),

		"PaneService/AttachPane": anyAgent("change how its mail is pushed"),
		"PaneService/DetachPane": anyAgent("change how its mail is pushed"),

		"ReservationService/Reserve":           anyAgent("reserve files").open(agentTokens),
		"ReservationService/ReleaseFiles":      whilePaused().open(agentTokens | pageIfSeen).unless(releasesOthersFiles),
		"ReservationService/ListReservations":  readOnly().open(page),
		"ReservationService/CheckEdit":         whilePaused().open(agentTokens),
		"ReservationService/WatchReservations": readOnly(),
		"ReservationService/CopyReservations":  readOnly(),
		"ReservationService/SetStrict":         personOnly("choose how strict reservations are"),

		"SearchService/Search": readOnly().open(page),

		"ServerService/ListServers":      whilePaused(),
		"ServerService/TrustServers":     personOnly("grant trust"),
		"ServerService/UntrustServers":   anyAgent("take trust back"),
		"ServerService/ListServerTools":  whilePaused(),
		"ServerService/OfferEnvironment": whilePaused(),
		"ServerService/WatchSharedTools": whilePaused(),
		"ServerService/CallServerTool":   anyAgent("call a shared server's tools"),
		"ServerService/ListServerCalls":  readOnly(),
		"ServerService/ListHeldTools":    readOnly().open(page),

		"ServerService/ListShared":          whilePaused(),
		"ServerService/ReadShared":          anyAgent("use a shared server's resources and prompts"),
		"ServerService/WatchSharedResource": anyAgent("subscribe to a shared server's resource"),

		"SourceService/ReadSnapshot": readOnly(),
		"SourceService/ReadBlobs":    readOnly(),

		"StaleService/TakeNotices":   whilePaused(),
		"StaleService/SettleNotices": whilePaused(),
		"StaleService/CatchUp":       whilePaused(),
		"StaleService/RefreshStale":  readOnly(),
		"StaleService/ListDrift":     readOnly(),

		"TaskService/SendTask":     anyAgent("send tasks").open(agentTokens | page),
		"TaskService/Notify":       anyAgent("send").open(agentTokens),
		"TaskService/GetTask":      readOnly().open(page),
		"TaskService/ListTasks":    readOnly().open(page),
		"TaskService/ClaimTask":    anyAgent("claim tasks").open(agentTokens),
		"TaskService/AbandonClaim": whilePaused().open(agentTokens),
		"TaskService/UpdateTask":   whilePaused().open(agentTokens | pageIfSeen), // but see ChangeOthersTask
		"TaskService/SendBackTask": anyAgent("send work back").open(pageIfSeen),
		"TaskService/FreeTasks":    anyAgent("cancel the tasks that wait for it").open(agentTokens).unless(onBehalf),
		"TaskService/ReportStall":  anyAgent("mark tasks as stalled"),

		"TaskService/ReportWork":      personOnly("record a task's work").unless(byDaemon),
		"TaskService/ReportLanding":   personOnly("record a landing"),
		"TaskService/WatchAgentTasks": readOnly(),
		"TaskService/WatchPoolTasks":  readOnly(),
		"TaskService/AnnounceTasks":   anyAgent("have tasks announced"),

		"TurnService/ReportTurn": whilePaused(),
		"TurnService/AwaitWake":  whilePaused(),
		"TurnService/HoldWake":   whilePaused(),
		"TurnService/EndLimit":   personOnly("end a limit").unless(byDaemon),

		"UsageService/GetUsage":       readOnly().open(page),
		"UsageService/GetUsageSeries": readOnly(),
		"UsageService/ListOverruns":   readOnly(),
		"UsageService/ReportUsage":    personOnly("record usage"),

		"WorkService/DiffWork": whilePaused().open(page),
	}
})

func personOnly(verb string) Rule { return Rule{Action: Action{PersonOnly, verb}} }
func anyAgent(verb string) Rule   { return Rule{Action: Action{AnyAgent, verb}} }
func whilePaused() Rule           { return Rule{Action: Action{Level: WhilePaused}} }
func readOnly() Rule              { return Rule{Action: Action{Level: ReadOnly}} }

// open also lets those restricted clients make the call.
func (r Rule) open(to audience) Rule {
	r.openTo = to
	return r
}

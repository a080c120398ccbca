interface Answers {
  "FleetService.CreateFleetAgent": FleetAnswer;
  "FleetService.DeleteFleetAgent": FleetAnswer;
  "FleetService.ListFleetAgents": { agents: FleetAgent[] };
  "FleetService.ListFleetLog": { logs: FleetLogEntry[] };
  "FleetService.ListFleetRoles": { roles: FleetRole[] };
  "FleetService.ReadFleetOutput": { output: string };
  "FleetService.RestartFleetAgent": FleetAnswer;
  "FleetService.StopFleetAgent": FleetAnswer;
  "HandoverService.HandOver": FleetAnswer & { not_loaded: string[] };
  "ReservationService.ListReservations": { reservations: Reservation[]; more: boolean };
  "ReservationService.ReleaseFiles": object;
}

interface FleetAnswer { agent: FleetAgent; message: string }
interface FleetAgent {
  name: string; status: string; reason: string; role: string; last_task: string; stalled: boolean; backend: string;
  worktree: string; branch: string; restarts: number; created_at: number; warnings: string[];
}
interface FleetLogEntry { id: number; time: number; type: string; content: string }
interface FleetRole { name: string; description: string; default: boolean; command: string; blocked: string }
interface Reservation {
  path: string; holder: string; exclusive: boolean; reason: string; repository: string; host: string;
  created_at: number; seq: number;
}

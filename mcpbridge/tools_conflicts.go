package mcpbridge

func conflictTools() []tool { return nil } // SKELETON

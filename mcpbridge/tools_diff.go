package mcpbridge

func diffTools() []tool { return nil } // SKELETON
